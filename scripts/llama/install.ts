// Usage: node scripts/with-node.js scripts/llama/install.ts. Installs llama.cpp and the smallest
// trained model for the tests, and prints the path of llama-server.
import { installServer } from "../../bench/local/installation.ts";
import { obtainModel, SMALLEST_MODEL } from "../../bench/local/models.ts";
import { reportingFailure } from "./reporting.ts";

await reportingFailure(async () => {
  console.log(installServer());
  await obtainModel(SMALLEST_MODEL);
});
