// The processes of one set-up, and what can be seen of their work from outside.

import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../../core/failure.ts";
import { sum } from "../../../core/statistics.ts";
import type { LoopName } from "../../../registry.ts";
import type { GatewayHandle, Timing } from "../../../runner/processes.ts";
import { Worker } from "../../../runner/processes.ts";
import type { Repeated, RepeatLoad } from "../../../runner/worker/repeat.ts";
import { paramsOf, type SetUp, setUpName } from "./plan.ts";
import type { Job, Played, Setting } from "./work.ts";

/** The kill comes `afterMs` after call number `call` began. Model calls have odd numbers, and tool calls even ones. */
export interface KillPoint {
  readonly call: number;
  readonly afterMs: number;
}

export interface KillableWorker extends Pick<Worker, "stop"> {
  play(job: Job): Promise<Played>;
  time(load: RepeatLoad): Promise<Timing & Repeated>;
  /** This is the time from the start of the process until its loop was loaded. */
  readonly startMs: number;
  /** Plays the jobs at once, and sends SIGKILL at a point of the first. Gives those that had not ended. */
  killDuring(jobs: readonly Job[], point: KillPoint): Promise<Job[]>;
}

export class SetUpProcesses {
  readonly loop: LoopName;
  readonly setUp: SetUp;
  readonly name: string;
  readonly #setting: Setting & { model: string };
  readonly #gateway: GatewayHandle;
  readonly #workers = new Set<Worker>();
  readonly #tag: string;
  #ids = 0;

  constructor(gateway: GatewayHandle, setting: Setting & { model: string }, tag: string) {
    this.setUp = setting.setUp;
    this.loop = setting.setUp.loop;
    this.name = `${setting.setUp.loop} on ${setUpName(paramsOf(setting.setUp))}`;
    this.#setting = setting;
    this.#gateway = gateway;
    this.#tag = tag;
    mkdirSync(setting.dir, { recursive: true });
  }

  /** Any worker of the same loop can play this job. */
  newJob(steps: number, rest: Partial<Job> = {}): Job {
    const id = `${this.#tag}-${++this.#ids}`;
    return { id, steps, fresh: true, setting: this.#setting, ...rest };
  }

  async start(): Promise<KillableWorker> {
    const startedAt = performance.now();
    let onCall: ((id: string) => void) | undefined;
    const ended = new Set<string>();
    const child = new Worker(this.#gateway, {
      name: `the worker of ${this.name}`,
      loop: this.loop,
      endpoint: { model: this.#setting.model },
      work: new URL("./work.ts", import.meta.url),
      settings: this.#setting,
      offered: { callBegan: (id: string) => onCall?.(id), runEnded: (id: string) => ended.add(id) },
    });
    this.#workers.add(child);
    await child.setUp();
    const play = async (job: Job): Promise<Played> =>
      (await child.play<Played>([job]))[0] as Played;

    async function killDuring(jobs: readonly Job[], { call, afterMs }: KillPoint): Promise<Job[]> {
      const { promise: killed, resolve } = Promise.withResolvers<void>();
      let begun = 0;
      let killing = false;
      onCall = (id) => {
        if (id !== jobs[0]?.id || ++begun !== call) return;
        setTimeout(() => {
          killing = true;
          resolve(child.stop());
        }, afterMs);
      };
      const meeting = { runs: jobs.length, entry: Math.floor((call - 1) / 2) };
      await Promise.all(
        jobs.map(async (job) => {
          const played = await play(jobs.length > 1 ? { ...job, meeting } : job).catch((error) => {
            if (!killing) throw error;
          });
          if (played && played.stop !== "answer") throw unexpected(played);
        }),
      );
      await killed;
      // A process that dies while it closes a store has nothing left to lose in it.
      return jobs.filter(({ id }) => !ended.has(id));
    }
    return {
      play,
      killDuring,
      time: (load) => child.time(child.api.repeat(load)),
      stop: () => child.stop(),
      startMs: performance.now() - startedAt,
    };
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#workers].map((worker) => worker.stop()));
    this.#workers.clear();
  }

  /** Counts a job's calls in the gateway's ledger. */
  async modelCalls({ id }: Job): Promise<number> {
    return (await this.#gateway.api.totals([id])).calls;
  }

  /** The entries that the tool has posted, in any process. */
  effects({ id }: Job): string[] {
    const path = join(this.#setting.dir, `${id}.effects`);
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
  }

  /** Plays a job that must end with an answer, and gives the bytes that it left. */
  async bytesStoredBy(worker: KillableWorker, job: Job): Promise<number> {
    const before = await this.#databaseBytes();
    await finished(worker, job);
    if (this.#setting.database) return (await this.#databaseBytes()) - before;
    const folder = join(this.#setting.dir, job.id);
    const files = existsSync(folder) ? readdirSync(folder) : [];
    const bytes = sum(files.map((file) => statSync(join(folder, file)).size));
    this.forget(job);
    return bytes;
  }

  forget({ id }: Job): void {
    rmSync(join(this.#setting.dir, id), { recursive: true, force: true });
  }

  async #databaseBytes(): Promise<number> {
    const { database } = this.#setting;
    if (!database) return 0;
    const { queryOnce } = await import("../../../../shared/state/postgres.ts");
    const sql = `SELECT sum(pg_total_relation_size(oid)) AS bytes FROM pg_class
      WHERE relkind = 'r' AND relnamespace = to_regnamespace($1)`;
    const [row] = await queryOnce<{ bytes: string | null }>(database, sql, [database.schema]);
    return Number(row?.bytes);
  }
}

/** The transcript of a job that nothing disturbs. */
export async function finished(worker: KillableWorker, job: Job): Promise<string> {
  const played = await worker.play(job);
  if (played.stop !== "answer") throw unexpected(played);
  return played.transcript as string;
}

export function unexpected({ stop, error }: Pick<Played, "stop" | "error">): Failure {
  return new Failure(
    `a run that nothing disturbed stopped with "${stop}"${error ? `: ${error}` : "."}`,
  );
}
