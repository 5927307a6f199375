// The three workloads on which CPU time is compared: the debate, coding, and a user's recording.
import { InputError } from "../../../shared/input-error.ts";
import type { Results } from "../../core/results.ts";
import type { BackendSpec } from "../../runner/gateway-host.ts";
import type { SuiteOptions } from "../../runner/options.ts";
import { CODING } from "../../runner/workload-file.ts";
import type { ScriptSource } from "../../traffic/play.ts";
import type { ConversationRecording } from "../../traffic/recording.ts";
import { select } from "../../traffic/selection.ts";

export interface Traffic {
  /** "debate", "coding", or the name of the recording. */
  readonly name: string;
  readonly recording?: ConversationRecording;
  readonly conversations?: ScriptSource;
  readonly runs: number;
}

/** What answers this traffic behind a gateway. */
export interface Answering {
  readonly backend: BackendSpec;
  readonly workload?: typeof CODING;
}

export function checkTraffic(suite: string, { source }: SuiteOptions): void {
  if (source.kind === "simulated") return;
  if (source.kind === "recorded" && source.recording.holds === "conversations") return;
  throw new InputError(`the ${suite} suite takes only a recording of conversations, or none.`);
}

/** Plans so many debates and conversations, and a fifth as many of the far longer coding runs. */
export function trafficsOf(
  { source, seed }: SuiteOptions,
  runs: number,
): { traffics: Traffic[] } & Pick<Results, "recording"> {
  const traffics = [
    { name: "debate", runs },
    { name: CODING, runs: Math.ceil(runs / 5) },
  ];
  if (source.kind !== "recorded" || source.recording.holds !== "conversations") return { traffics };
  const { recording } = source;
  const { conversations, recording: about } = select(recording, { most: runs, seed });
  const recorded = { name: recording.name, recording, conversations, runs: about.played };
  return { traffics: [...traffics, recorded], recording: about };
}

export function answeringOf({ name, recording }: Traffic): Answering {
  const instant = { profile: "instant", seed: 0 } as const;
  if (recording) return { backend: { kind: "recorded", path: recording.path, ...instant } };
  return {
    backend: { kind: "simulated", ...instant },
    workload: name === CODING ? CODING : undefined,
  };
}
