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
import { kindOf, type LoopName, refuseAgents, refuseFloor } from "../registry.ts";
import { agentSetupOf } from "../runner/contestants/agent-setup.ts";
import { agentsAmong, contestantOf } from "../runner/contestants/contestant.ts";
import { refuseMissing } from "../runner/contestants/peers.ts";
import { admit } from "../runner/load/admit.ts";
import { conversationsFor } from "../runner/load/first-turn.ts";
import type { Measured, SuiteOptions } from "../runner/options.ts";
import { describeSetting } from "../runner/provenance.ts";
import { notSupported } from "./sentences.ts";
import type { Suite } from "./suite.ts";
import { formOf } from "./suite.ts";

export function lacksApi({ speaksResponses }: Suite, { api }: SuiteOptions): boolean {
  return api === "responses" && !speaksResponses;
}

/** Throws an `InputError` for what cannot work, before any time is spent. */
export function checkOptions(suite: Suite, options: SuiteOptions): void {
  if (lacksApi(suite, options)) {
    throw new InputError(
      `the ${suite.name} suite does not run on the Responses API. Unset LLM_API, or choose another --suite.`,
    );
  }
  if (suite.name !== "overhead") refuseFloor(options.loops);
  refuseMissing(options.loops);
  for (const file of options.loops?.filter((loop) => kindOf(loop) === "loopFile") ?? [])
    statInput(whereTyped(file), "loop file");
  if (!suite.takesAgents) refuseAgents(options.loops);
  for (const { path } of agentsAmong(options.loops)) conversationsFor(path, options);
  suite.check?.(options);
}

export async function resultsOf(
  suite: Suite,
  options: SuiteOptions,
  command: string,
): Promise<Results> {
  const setting = describeSetting(options.loops);
  const startedAt = performance.now();
  const measured = await measure(suite, options).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(`${error.message}\nNothing was stored for the ${suite.name} suite.`, error);
  });
  const durationSec = Math.round((performance.now() - startedAt) / 1000);
  const {
    seed,
    source: { kind: source, model },
  } = options;
  const api = options.api === "responses" && { api: options.api };
  const provenance = { ...setting, seed, command, source, model, ...api, durationSec };
  const inputs = inputsOf(suite.name, options);
  const owner = ownerOf(inputs);
  return { format: RESULTS_FORMAT, suite: suite.name, provenance, owner, inputs, ...measured };
}

/** What is hidden of a user's conversations follows from the texts that are listed here. */
function inputsOf(suite: string, options: SuiteOptions): Inputs {
  const { loops = [], source, motions, corpus, exchanges } = options;
  const workload = options.workload ?? suite === "workload";
  const texts = { recording: source.kind === "recorded", workload, motions, corpus, exchanges };
  return {
    loops: loops.map((loop) => contestantOf(loop).rowName),
    texts: Object.entries(texts).flatMap(([kind, given]) => (given ? kind : [])),
  };
}

/** A guest that lacks an ability, or is broken, is left out. The other loops are measured. */
export async function measure(suite: Suite, options: SuiteOptions): Promise<Measured> {
  const { run, needs = formOf } = suite;
  if (!run) throw new InputError(`the ${suite.name} suite is not run by this command.`);
  if (!options.loops) return run(options);

  const needed = [...needs(options), ...(options.api === "responses" ? [options.api] : [])];
  const { loops, unsupported, problems } = await admit(options.loops, needed, {}, options);
  const reasons = [...notSupported({ unsupported }), ...problems];
  if (unsupported.some(({ lacks }) => lacks.includes("plain")))
    notify("Add --stream to run a loop that only streams.");
  if (loops.length > 0) {
    for (const reason of reasons) notify(`Left out: ${reason}`);
    const baseline = loops.find((loop) => loop === options.baseline);
    const measured = await run({ ...options, loops, baseline });
    return withLeftOut(withAgentNames(measured, loops), unsupported, problems);
  }
  throw new Failure(`no loop is left for the ${suite.name} suite: ${reasons.join("\n")}`);
}

/** A run knows an agent by its file, and results know it by its name. */
function withAgentNames(measured: Measured, loops: readonly LoopName[]): Measured {
  const agents = agentsAmong(loops).filter(({ path }) =>
    measured.rows.some(({ loop }) => loop === path),
  );
  if (agents.length === 0) return measured;
  return {
    ...measured,
    agents: agents.map((file) => ({
      name: file.name,
      kind: agentSetupOf(file).isHandedOver ? "running" : file.kind,
    })),
    rows: measured.rows.map((row) => ({ ...row, loop: contestantOf(row.loop).rowName })),
    parity: measured.parity.map(({ loops: [base, other], ...rest }) => ({
      loops: [contestantOf(base).rowName, contestantOf(other).rowName],
      ...rest,
    })),
  };
}

function withLeftOut(measured: Measured, left: Unsupported[], problems: string[]): Measured {
  const unsupported = [...left, ...(measured.unsupported ?? [])];
  const problem = [...problems, ...(measured.problem ? [measured.problem] : [])].join("\n");
  return { ...measured, ...(left.length > 0 && { unsupported }), ...(problem && { problem }) };
}
