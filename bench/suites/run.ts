// Runs one suite, for the command line, the gate and a user's program alike.

import { InputError } from "../../shared/input-error.ts";
import { statInput } from "../../shared/text/files.ts";
import { Failure } from "../core/failure.ts";
import { whereTyped } from "../core/paths.ts";
import {
  type Inputs,
  ownerOf,
  RESULTS_FORMAT,
  type Results,
  type Unsupported,
} from "../core/results.ts";
import { notify } from "../core/terminal.ts";
import { isLoopFile, type LoopName, loopNamed, refuseAgents, refuseFloor } from "../registry.ts";
import { agentsAmong, rowNameOf } from "../runner/contestants/agent-file.ts";
import { refuseMissing } from "../runner/contestants/peers.ts";
import { admit } from "../runner/load/admit.ts";
import { conversationsFor } from "../runner/load/first-turn.ts";
import type { Measured, SuiteOptions } from "../runner/options.ts";
import { SIMULATED } from "../runner/options.ts";
import { describeSetting } from "../runner/provenance.ts";
import { RUNNABLE_SUITES, SUITES, type SuiteName } from "./index.ts";
import { notSupported } from "./sentences.ts";
import { formOf } from "./suite.ts";

/** The flags of `run` of the same names. A loop is a name or the path of a file. */
export interface RunSuiteOptions
  extends Partial<
    Pick<
      SuiteOptions,
      | "api"
      | "concurrency"
      | "profile"
      | "cache"
      | "rounds"
      | "motions"
      | "corpus"
      | "workload"
      | "exchanges"
      | "credit"
      | "stream"
      | "quick"
      | "seed"
    >
  > {
  readonly loops?: readonly string[];
}

/** The other suites choose their own clients, test the habits of chat completions, or run no loop. */
const ON_EITHER_API: readonly SuiteName[] = [
  "debate",
  "workload",
  "coding",
  "load",
  "triage",
  "soak",
  "patterns",
  "shopping",
  "quality",
  "live-debate",
  "live-triage",
];

export function lacksApi(name: SuiteName, { api }: SuiteOptions): boolean {
  return api === "responses" && !ON_EITHER_API.includes(name);
}

/** Runs a suite on the simulator, and stores nothing. A run that failed in part has a `problem`. */
export async function runSuite(name: SuiteName, given: RunSuiteOptions = {}): Promise<Results> {
  if (!RUNNABLE_SUITES.includes(name)) {
    throw new InputError(
      `there is no suite "${name}". Choose from: ${RUNNABLE_SUITES.join(", ")}.`,
    );
  }
  const { stream = false, quick = false, seed = 1 } = given;
  const loops = given.loops && [...new Set(given.loops.map(loopNamed))];
  const options = { ...given, source: SIMULATED, loops, stream, quick, seed };
  checkOptions(name, options);
  return resultsOf(name, options, `runSuite("${name}")`);
}

/** Throws an `InputError` for what cannot work, before any time is spent. */
export function checkOptions(name: SuiteName, options: SuiteOptions): void {
  if (lacksApi(name, options)) {
    throw new InputError(
      `the ${name} suite does not run on the Responses API. Unset LLM_API, or choose from: ${ON_EITHER_API.join(", ")}.`,
    );
  }
  if (name !== "overhead") refuseFloor(options.loops);
  refuseMissing(options.loops);
  for (const file of options.loops?.filter(isLoopFile) ?? [])
    statInput(whereTyped(file), "loop file");
  if (!SUITES[name].takesAgents) refuseAgents(options.loops);
  for (const { path } of agentsAmong(options.loops)) conversationsFor(path, options);
  SUITES[name].check?.(options);
}

export async function resultsOf(
  name: SuiteName,
  options: SuiteOptions,
  command: string,
): Promise<Results> {
  const setting = describeSetting(options.loops);
  const startedAt = performance.now();
  const measured = await measure(name, options).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(`${error.message}\nNothing was stored for the ${name} suite.`, error);
  });
  const durationSec = Math.round((performance.now() - startedAt) / 1000);
  const {
    seed,
    source: { kind: source, model },
  } = options;
  const api = options.api === "responses" && { api: options.api };
  const provenance = { ...setting, seed, command, source, model, ...api, durationSec };
  const inputs = inputsOf(name, options);
  const owner = ownerOf(inputs);
  return { format: RESULTS_FORMAT, suite: name, provenance, owner, inputs, ...measured };
}

/** What is hidden of a user's conversations follows from the texts that are listed here. */
function inputsOf(suite: string, options: SuiteOptions): Inputs {
  const { loops = [], source, motions, corpus, exchanges } = options;
  const workload = options.workload ?? suite === "workload";
  const texts = { recording: source.kind === "recorded", workload, motions, corpus, exchanges };
  return {
    loops: loops.map(rowNameOf),
    texts: Object.entries(texts).flatMap(([kind, given]) => (given ? kind : [])),
  };
}

/** A guest that lacks an ability, or is broken, is left out. The other loops are measured. */
export async function measure(name: SuiteName, options: SuiteOptions): Promise<Measured> {
  const { run, needs = formOf } = SUITES[name];
  if (!run) throw new InputError(`the ${name} suite is not run by this command.`);
  if (!options.loops) return run(options);

  const needed = [...needs(options), ...(options.api === "responses" ? [options.api] : [])];
  const { loops, unsupported, problems } = await admit(options.loops, needed, {}, options);
  for (const text of [...notSupported({ unsupported }), ...problems]) notify(`Left out: ${text}`);
  if (unsupported.some(({ lacks }) => lacks.includes("plain")))
    notify("Add --stream to run a loop that only streams.");
  if (loops.length > 0) {
    const baseline = loops.find((loop) => loop === options.baseline);
    const measured = await run({ ...options, loops, baseline });
    return withLeftOut(withAgentNames(measured, loops), unsupported, problems);
  }
  const reasons = [...notSupported({ unsupported }), ...problems].join("\n");
  throw new Failure(`no loop is left for the ${name} suite: ${reasons}`);
}

/** A run knows an agent by its file, and results know it by its name. */
function withAgentNames(measured: Measured, loops: readonly LoopName[]): Measured {
  const agents = agentsAmong(loops).filter(({ path }) =>
    measured.rows.some(({ loop }) => loop === path),
  );
  if (agents.length === 0) return measured;
  return {
    ...measured,
    agents: agents.map(({ name, kind }) => ({ name, kind })),
    rows: measured.rows.map((row) => ({ ...row, loop: rowNameOf(row.loop) })),
    parity: measured.parity.map(({ loops: [base, other], ...rest }) => ({
      loops: [rowNameOf(base), rowNameOf(other)],
      ...rest,
    })),
  };
}

function withLeftOut(measured: Measured, left: Unsupported[], problems: string[]): Measured {
  const unsupported = [...left, ...(measured.unsupported ?? [])];
  const problem = [...problems, ...(measured.problem ? [measured.problem] : [])].join("\n");
  return { ...measured, ...(left.length > 0 && { unsupported }), ...(problem && { problem }) };
}
