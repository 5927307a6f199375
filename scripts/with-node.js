// Usage: node scripts/with-node.js SCRIPT [ARGUMENTS]. Runs a development tool behind the launcher.
import { launch } from "./launcher.js";

const [script = "", ...args] = process.argv.slice(2);
await launch(script, args);
