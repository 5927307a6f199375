// The processes of one agent: started, watched, measured and ended.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Failure, loopFailure } from "../../core/failure.ts";
import { GRACE_MS, HAS_PROC, ProcessTree } from "../../core/process-tree.ts";
import { measureResources, type Resources } from "../../core/resources.ts";
import type { Settings } from "../../core/settings.ts";
import { keepSecret } from "../../core/terminal.ts";
import type { AgentFile } from "../contestants/agent-file.ts";
import type { AgentSetup } from "../contestants/agent-setup.ts";
import { Log } from "../contestants/log.ts";

export interface Started {
  readonly child: ChildProcess;
  /** Says how it ended, such as "exited with code 1". It is undefined for code 0. */
  readonly ended: Promise<string | undefined>;
}

/** An agent may print this much, and more for each turn that it is handed. */
const OUTPUT_MB = { atStart: 64, perTurn: 8 };
const SAMPLE_MS = 50;
/** The last of a process's output can arrive just after the news of its end. */
const LAST_OUTPUT_MS = 50;

export class Program {
  readonly file: AgentFile;
  readonly env: Settings;
  readonly #isMeasured: boolean;
  readonly #log: Log;
  readonly #tree = new ProcessTree();
  readonly #broken = Promise.withResolvers<never>();
  #isBroken = false;
  #bytesLeft = OUTPUT_MB.atStart * 1e6;

  constructor({ file, env, secrets, isHandedOver }: AgentSetup) {
    for (const secret of secrets) keepSecret(secret);
    this.file = file;
    this.env = { ...env, ...this.#tree.env };
    this.#isMeasured = HAS_PROC && file.kind !== "running" && !isHandedOver;
    this.#log = new Log(file.folder);
    this.#broken.promise.catch(() => {});
    process.on("exit", () => this.#tree.end());
  }

  /** A text is a line for the shell, and a list is a program with its arguments. */
  start(what: string | readonly string[], more: Settings = {}): Started {
    const [program = "", ...args] = typeof what === "string" ? [what] : what;
    const child = spawn(program, args, {
      cwd: more.PWD ?? this.file.folder,
      env: { ...this.env, ...more },
      shell: typeof what === "string",
      detached: true, // An agent may signal its whole group, which must not be ours.
      stdio: ["ignore", "pipe", "pipe"],
    });
    if (child.pid) this.#tree.addGroup(child.pid);
    this.#log.follow(child);
    for (const stream of [child.stdout, child.stderr]) stream.on("data", this.#count);
    const ended = once(child, "exit").then(
      ([code, signal]) =>
        signal ? `was ended by ${signal}` : code === 0 ? undefined : `exited with code ${code}`,
      (error: NodeJS.ErrnoException) =>
        this.fail(`could not be started: ${program} gave ${error.code}. Check the program's name.`),
    );
    return { child, ended };
  }

  get isAlive(): boolean {
    return this.#tree.isAlive();
  }

  /** Rejects as soon as the agent is known to be broken. */
  unlessBroken<T>(work: Promise<T>): Promise<T> {
    return Promise.race([this.#broken.promise, work]);
  }

  turnBegins(): void {
    this.#bytesLeft += OUTPUT_MB.perTurn * 1e6;
  }

  /** The first cause stands. `what` follows the agent's name, and ends with the remedy. */
  fail(what: string): Promise<never> {
    if (!this.#isBroken) {
      void sleep(LAST_OUTPUT_MS).then(() => this.#broken.reject(this.failure(what)));
    }
    this.#isBroken = true;
    return this.#broken.promise;
  }

  failure(what: string): Failure {
    const sentence = `the agent ${this.file.path} ${what}`;
    return loopFailure(this.file.path, this.withLog(sentence), sentence);
  }

  /** The log of a service that was already running is not ours to read. */
  withLog(sentence: string): string {
    return this.file.kind === "running" ? sentence : `${sentence} ${this.#log.ending}`;
  }

  /** It is NaN for a command, which keeps nothing from one turn to the next. */
  async heldBytes(): Promise<number> {
    return this.#isMeasured && this.file.kind === "service" ? this.#tree.heldBytes() : Number.NaN;
  }

  /** As `measureResources`, for the whole tree. */
  measure(): () => Resources {
    const before = this.#tree.cpuMs();
    let peakBytes = 0;
    const sample = (): void => {
      peakBytes = Math.max(peakBytes, this.#tree.rssBytes());
    };
    const sampler = setInterval(sample, SAMPLE_MS).unref();
    const closeOwn = measureResources();
    return () => {
      const { windowMs, cpuMs: ownMs } = closeOwn();
      clearInterval(sampler);
      sample();
      const cpuMs = this.#isMeasured ? this.#tree.cpuMs() - before : Number.NaN;
      return {
        windowMs,
        cpuMs,
        peakRssMb: this.#isMeasured && peakBytes > 0 ? peakBytes / 1e6 : Number.NaN,
        busyShare: Math.min(1, cpuMs / windowMs),
        generatorCpuShare: ownMs / windowMs,
      };
    };
  }

  /** Gives a notice if the agent had to be killed. */
  async stop(): Promise<string | undefined> {
    const wasSound = !this.#isBroken;
    this.#isBroken = true;
    this.#tree.signal("SIGTERM");
    const deadline = performance.now() + GRACE_MS;
    while (this.isAlive && performance.now() < deadline) await sleep(10);
    const ignores = this.isAlive;
    this.#tree.kill();
    const what = `ignored SIGTERM for ${GRACE_MS / 1000} s, and was killed. Let it end on that signal.`;
    return ignores && wasSound ? this.failure(what).message : undefined;
  }

  readonly #count = ({ length }: Buffer): void => {
    this.#bytesLeft -= length;
    if (this.#bytesLeft >= 0) return;
    const { atStart, perTurn } = OUTPUT_MB;
    void this.fail(
      `floods its output: it printed over ${atStart} MB, and ${perTurn} MB for each turn. Make it print less.`,
    );
  };
}
