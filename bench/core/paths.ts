import { join, resolve } from "node:path";

/** Node strips no types under node_modules, so an installed package runs what is compiled in dist/. */
export const INSTALLED = import.meta.filename.endsWith(".js");

/** The project's own folder, wherever the command was started. */
export const ROOT = join(import.meta.dirname, INSTALLED ? "../../.." : "../..");

/** npm runs a script in the project's root, but the user means the folder that they typed it in. */
export function whereTyped(path: string): string {
  const { INIT_CWD: typedIn, npm_package_name: project } = process.env;
  const moved = project === "agent-loop-bench" && typedIn && typedIn !== process.cwd();
  return moved ? resolve(typedIn, path) : path;
}

/** The file that runs in place of a source file. An installed package has it compiled. */
export function runnable(file: URL): URL {
  return INSTALLED ? new URL(file.href.replace(/\.ts$/, ".js")) : file;
}
