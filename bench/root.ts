import { dirname, join } from "node:path";

/** Node strips no types under node_modules, so an installed package runs what is compiled in dist/. */
export const INSTALLED = import.meta.filename.endsWith(".js");

/** The project's own folder, wherever the command was started. It holds the source in either case. */
export const ROOT = dirname(INSTALLED ? join(import.meta.dirname, "..") : import.meta.dirname);
