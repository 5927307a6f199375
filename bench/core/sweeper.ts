// Runs only after a command was killed outright. It ends what that started, and removes its folder.

import { rmSync } from "node:fs";
import { ProcessTree } from "./process-tree.ts";

const [id, folder = ""] = process.argv.slice(2);
new ProcessTree(id).end();
rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
