// A process that runs, resumes and is killed. What its tool does goes to a file, which outlives it.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Approval, Loop, RunOptions, RunResult } from "../../../shared/agent/loop.ts";
import { LeaseHeld } from "../../../shared/state/errors.ts";
import { openShelf } from "../../../shared/state/shelf.ts";
import type { Database, Persistence } from "../../../shared/state/store.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { clerk, posting } from "../../../shared/workloads/durability.ts";
import type { Outcome } from "../../../shared/workloads/workload.ts";
import { serveParent } from "../../core/child.ts";
import { loadLoop } from "../../registry.ts";
import { type SetUp, STEPS } from "./plan.ts";

export interface Setting {
  readonly setUp: SetUp;
  readonly baseUrl: string;
  readonly model: string;
  readonly stream: boolean;
  readonly dir: string;
  readonly database?: Database;
}

export interface Job {
  readonly id: string;
  readonly steps: number;
  readonly fresh: boolean;
  readonly lease?: boolean;
  readonly needsApproval?: boolean;
  readonly verdict?: Approval;
  readonly toolMs?: number;
}

export interface Played {
  /** "refused" if another process held the lease. */
  readonly stop: RunResult["stop"] | "refused";
  readonly error?: string;
  readonly transcript?: string;
  /** From taking the lease to the start of the first model or tool call. */
  readonly firstCallMs?: number;
}

export interface Timing {
  readonly samples: { id: string; ms: number; outcome: Outcome }[];
  readonly cpuMs: number;
}

export interface Watcher {
  callBegan(): void;
  runEnded(): void;
}

let loop: Loop;
let setting: Setting;

async function withTask<T>(
  { id, fresh, lease = true }: Job,
  use: (on: Loop) => Promise<T>,
): Promise<T> {
  const { setUp, dir, database } = setting;
  if (setUp.store === "none") return use(loop);
  const shelf = await openShelf({ id, dir, database });
  try {
    if (lease) await shelf.lease();
    const saved = await (loop.persistence as Persistence).open({
      ...setUp,
      id,
      dir,
      database,
      fresh,
    });
    return await use(saved).finally(() => saved.close());
  } finally {
    await shelf.close();
  }
}

/** The simulator makes up the ids of calls, so each stands as the place where it first came. */
function transcriptOf({ added, modelCalls, toolCalls, usage }: RunResult): string {
  const ids = added.flatMap((m) => (m.role === "assistant" ? m.toolCalls.map(({ id }) => id) : []));
  const messages = added.map((m) => [
    m.role,
    m.text,
    m.role === "assistant" && m.toolCalls.map((call) => [call.name, call.arguments]),
    m.role === "tool" && [ids.indexOf(m.callId), m.isError],
  ]);
  return JSON.stringify([messages, modelCalls, toolCalls, usage.input, usage.output]);
}

const api = {
  async setUp(given: Setting): Promise<void> {
    setting = given;
    loop = (await loadLoop(given.setUp.loop))(given);
  },

  async play(job: Job): Promise<Played> {
    const spec = clerk(async (entry) => {
      appendFileSync(join(setting.dir, `${job.id}.effects`), `${entry}\n`);
      await sleep(job.toolMs ?? 0);
    }, job.needsApproval);
    const startedAt = performance.now();
    let firstCallMs: number | undefined;
    const options: RunOptions = {
      stream: setting.stream,
      decide: () => job.verdict,
      onEvent({ type }): void {
        if (type === "end") void parent.runEnded.asEvent();
        if (type !== "step" && type !== "tool_call") return;
        firstCallMs ??= performance.now() - startedAt;
        void parent.callBegan.asEvent();
      },
    };
    try {
      const request = { ...posting(`${job.id}/post`, job.steps), ...options };
      const result = await withTask(job, (on) => on.agent(spec).run(request));
      return {
        stop: result.stop,
        error: result.error,
        transcript: transcriptOf(result),
        firstCallMs,
      };
    } catch (error) {
      return error instanceof LeaseHeld
        ? { stop: "refused" }
        : { stop: "error", error: errorText(error) };
    }
  },

  /** Times runs, one at a time, in a store that is open already. The tool does no work. */
  time: (id: string, warmUps: number, runs: number): Promise<Timing> =>
    withTask({ id, steps: STEPS, fresh: true }, async (on) => {
      const agent = on.agent(clerk(() => {}));
      const run = (name: string): Promise<RunResult> =>
        agent.run({ ...posting(`${name}/post`, STEPS), stream: setting.stream });
      for (let n = 0; n < warmUps; n++) await run(`warm-${n}`);
      const samples: Timing["samples"] = [];
      const cpuBefore = process.cpuUsage();
      for (let n = 0; n < runs; n++) {
        const startedAt = performance.now();
        const { stop, error, text } = await run(`timed-${n}`);
        const ms = performance.now() - startedAt;
        samples.push({ id: `timed-${n}`, ms, outcome: { stop, error, transcript: text } });
      }
      const { user, system } = process.cpuUsage(cpuBefore);
      return { samples, cpuMs: (user + system) / 1000 };
    }),
};

export type WorkerApi = typeof api;
const parent = serveParent<Watcher>(api);
