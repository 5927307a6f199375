// What --local does: a small trained model on llama.cpp, for as long as the command runs.
import { type Child, startChild } from "../core/child.ts";
import { notify } from "../core/terminal.ts";
import { findServer, installedServer } from "./installation.ts";
import type { Keeper } from "./keeper.ts";
import { checkModelName, type LocalModel, obtainModel } from "./models.ts";

/** A speech of 150 words fits, and a reply that never ends is soon cut off. */
export const LOCAL_OUTPUT_LIMIT = 256;

const FLAGS = [
  ["--ctx-size", "8192"],
  // This ends a reply to a request that sets no limit, as an agent's behind the gateway may not.
  ["--n-predict", "2048"],
  // Thinking would use up the output limit.
  ["--reasoning-budget", "0"],
  // Or the server would drop a debater's history wherever the other's prompt starts like it.
  ["--slot-prompt-similarity", "0"],
  ["--cache-ram", "2048"],
].flat();

/** conda-forge's build for x86-64 has no AVX, and is several times slower on a cache of 16-bit floats. */
const WITHOUT_AVX = ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32"];

let running: Child<Keeper> | undefined;

/** `given` is the value of --model. */
export async function startLocal(given?: string): Promise<LocalModel & { baseUrl: string }> {
  checkModelName(given);
  const program = findServer();
  const model = await obtainModel(given);
  const lacksAvx = program === installedServer() && process.arch === "x64";
  const party = { name: "llama.cpp", culprit: "gateway" } as const;
  const keeper = startChild<Keeper>(party, new URL("keeper.ts", import.meta.url));
  running = keeper;
  const flags = [...FLAGS, ...(lacksAvx ? WITHOUT_AVX : [])];
  const baseUrl = await keeper.api.start({ program, model, flags });
  notify(`llama.cpp serves ${model.name}.`);
  keeper.api.ended().then(
    (why) => running && notify(`llama-server has ended (${why}). Run the command again.`),
    () => {},
  );
  if (!(await showsTools(baseUrl))) {
    notify(`The chat template of ${model.name} leaves out tools, so the model will call none.`);
  }
  return { ...model, baseUrl };
}

export async function stopLocal(): Promise<void> {
  const keeper = running;
  running = undefined;
  await keeper?.api.stop().catch(() => {});
  await keeper?.stop();
}

async function showsTools(baseUrl: string): Promise<boolean> {
  const about = await (await fetch(new URL("/props", baseUrl))).json();
  return /\btools\b/.test((about as { chat_template?: string }).chat_template ?? "");
}
