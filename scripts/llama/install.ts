// Usage: node scripts/with-node.js scripts/llama/install.ts. Prints the path of llama-server.
import { installServer, reportingFailure } from "./installation.ts";

await reportingFailure(() => console.log(installServer()));
