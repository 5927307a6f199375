import { type Command, Option } from "commander";
import type { RunOptions, SavedLoop } from "../../shared/agent/loop.ts";
import type { Message } from "../../shared/agent/messages.ts";
import { InputError } from "../../shared/input-error.ts";
import { openShelf } from "../../shared/state/shelf.ts";
import { clip } from "../../shared/text/strings.ts";
import { readSettings } from "../core/settings.ts";
import { notify, terminalJson, terminalLine, withoutSecrets } from "../core/terminal.ts";
import {
  checkStoredAddresses,
  DEFAULT_STATE,
  type Found,
  findTask,
  newId,
  persistenceOf,
  writeRecord,
} from "../demo/state.ts";
import { loadLoop } from "../registry.ts";
import { type AgentFlags, addLimitFlags } from "./agent-command.ts";
import { performAsk } from "./ask.ts";
import { performDebate } from "./debate.ts";
import { someText, userPath, wholeNumber } from "./values.ts";

interface ResumeFlags extends Partial<AgentFlags> {
  readonly approve?: boolean;
  readonly reject?: boolean;
  readonly call?: string;
  readonly steps?: boolean;
  readonly fork?: number;
}

export function defineResume(command: Command): void {
  const verdicts = ["approve", "reject"];
  command
    .argument("<id>", "what ask or debate printed")
    .option("--state <dir>", `where it is saved (default: ${DEFAULT_STATE})`, userPath)
    .addOption(new Option("--approve", "run the calls that wait").conflicts("reject"))
    .option("--reject", "tell the model that the calls that wait were rejected")
    .option("--call <id>", "give the verdict only if this call is one that waits", someText)
    .addOption(new Option("--steps", "only list the saved steps").conflicts([...verdicts, "fork"]))
    .addOption(
      new Option("--fork <step>", "go on from this step, under a new id")
        .argParser(wholeNumber(1, 1e9))
        .conflicts(verdicts),
    );
  addLimitFlags(command)
    .option("--base-url <url>", "the provider, if it has moved")
    .option("--corpus <dir>", "the files to search, if they have moved", userPath)
    .option("--mcp <server>", "the MCP server, if it has moved or was not stored", someText)
    .option("--json", "print the result as one line of JSON")
    .action(resume);
}

async function resume(id: string, given: ResumeFlags): Promise<void> {
  const { approve, reject, call, steps, fork, ...overrides } = given;
  const verdict = approve ? "approve" : reject ? "reject" : undefined;
  if (call && !verdict) throw new InputError("--call needs a verdict. Add --approve or --reject.");
  const settings = readSettings();
  let found = await findTask(id, given.state ?? userPath(DEFAULT_STATE), settings);
  if (steps) return listSteps(found, given.json);
  if (given.baseUrl !== undefined && !found.record.flags.baseUrl) {
    const where = found.record.flags.local ? "a local model" : "the simulator";
    throw new InputError(`${id} began on ${where}, and stays there. Leave out --base-url.`);
  }
  const flags = { ...found.record.flags, ...overrides };
  if (found.record.mcpWithheld && !flags.mcp) {
    throw new InputError(
      `${id} used an MCP server whose name was not stored, since it may hold a key. Give --mcp again.`,
    );
  }
  checkStoredAddresses(found, given, settings);
  if (fork) found = await forkFrom(found, fork);

  let decided = false;
  const decide: RunOptions["decide"] = (pending) => {
    if (call && !pending.some((waiting) => waiting.id === call)) return undefined;
    decided = true;
    return verdict;
  };
  const { task } = found.record;
  const onEnd = (): void => {
    if (verdict && !decided) notify(`No such call was waiting, so --${verdict} did nothing.`);
  };
  const resumed = { ...found, decide, onEnd };
  await (task.kind === "ask"
    ? performAsk(task, flags, resumed)
    : performDebate(task, flags, resumed));
}

/** Needs no lease, no model and no tool. */
async function reading<T>(
  { place, record }: Found,
  use: (saved: SavedLoop) => Promise<T>,
): Promise<T> {
  const name = record.flags.loop;
  const loop = (await loadLoop(name))({ baseUrl: "http://127.0.0.1/never-called", model: "none" });
  try {
    const settings = { ...place, fresh: false, redact: withoutSecrets };
    const saved = await persistenceOf(loop, name).open(settings);
    return await use(saved).finally(() => saved.close());
  } finally {
    await loop.close();
  }
}

async function listSteps(found: Found, json = false): Promise<void> {
  const steps = (await reading(found, (saved) => saved.steps())).map((step, index) => ({
    step: index + 1,
    ...step,
  }));
  if (json) return console.log(terminalJson({ id: found.place.id, steps }));
  if (steps.length === 0) notify(`${found.place.id} has no saved step yet.`);
  for (const { step, key, added } of steps) {
    console.log(
      `${String(step).padStart(4)}  ${terminalLine(key)}  ${terminalLine(added.map(describe).join("; "))}`,
    );
  }
}

function describe(message: Message): string {
  if (message.role !== "assistant") return `result "${clip(message.text, 60)}"`;
  const calls = message.toolCalls.map((call) => `call ${call.name} ${clip(call.arguments, 60)}`);
  return calls.join("; ") || `answer "${clip(message.text, 60)}"`;
}

async function forkFrom(found: Found, step: number): Promise<Found> {
  const place = { ...found.place, id: newId() };
  await reading(found, async (saved) => {
    if (saved.fork) return saved.fork(step, place.id);
    throw new InputError(
      "forking is not supported by the journal. Begin the run with --loop langgraph or langgraph-stock.",
    );
  });
  const record = { ...found.record, date: new Date().toISOString() };
  const shelf = await openShelf(place);
  await writeRecord(shelf, record).finally(() => shelf.close());
  notify(`Forked from step ${step} of ${found.place.id}, as ${place.id}.`);
  return { place, record };
}
