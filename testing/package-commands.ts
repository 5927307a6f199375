// Prints the README's commands for an installed package, which scripts/try-install.sh runs.
import { scriptOf, textOf } from "./manual.ts";

process.stdout.write(scriptOf(textOf("README.md"), "package"));
