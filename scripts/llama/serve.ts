// Usage: node scripts/with-node.js scripts/llama/serve.ts PORT. Serves the tiny model until Ctrl-C.
import { Failure } from "../../bench/core/failure.ts";
import { installServer } from "../../bench/local/installation.ts";
import { startTinyServer } from "../../bench/local/tiny-server.ts";
import { reportingFailure } from "./reporting.ts";

const [port = "", ...extra] = process.argv.slice(2);
if (!/^\d+$/.test(port) || Number(port) > 65_535 || extra.length > 0) {
  console.error("Usage: node scripts/with-node.js scripts/llama/serve.ts PORT (0 for a free one)");
  process.exit(2);
}

await reportingFailure(async () => {
  const program = installServer();
  // Death by a signal would skip the exit handler that ends the server.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit());
  const { baseUrl, model, ended } = await startTinyServer({ program, port: Number(port) });
  console.log(`--base-url ${baseUrl} --model ${model}`);
  await ended;
  throw new Failure("llama-server ended by itself. Start it again.");
});
