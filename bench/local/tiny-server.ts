// llama-server on the tiny generated model, for checks of the protocol and the prefix cache.
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { temporaryFolder } from "../core/system.ts";
import { type LlamaServer, type ServerOptions, startServer } from "./server.ts";
import { CONTEXT_TOKENS, tinyModel } from "./tiny-model.ts";

const FLAGS = [
  ["--metrics", "--ctx-size", String(CONTEXT_TOKENS)],
  // Ends a reply that some grammar keeps from ending.
  ["--n-predict", "512"],
  ["--threads", "1"],
  ["--cache-ram", "64"],
  // The level at which it logs each prompt's cached tokens.
  ["--log-verbosity", "4"],
].flat();

export async function startTinyServer(
  options: Pick<ServerOptions, "program" | "port" | "onLog">,
): Promise<LlamaServer> {
  const file = join(temporaryFolder(), "tiny.gguf");
  await writeFile(file, tinyModel());
  // Not our environment, whose LLAMA_ variables would change the server's settings.
  const env = { HOME: dirname(file), OMP_NUM_THREADS: "1", MKL_NUM_THREADS: "1" };
  return startServer({ ...options, model: { name: "tiny", file }, flags: FLAGS, env });
}
