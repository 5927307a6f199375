// A process that we started, with all that it starts in turn. Linux shows them in /proc. Elsewhere,
// only the process groups can be ended, and nothing can be measured.

import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { connect } from "node:net";
import { basename } from "node:path";
import { text } from "node:stream/consumers";

/** It lists the trees that a process belongs to, and still does when the process has lost its parent. */
const VARIABLE = "LOOP_BENCH_TREES";
/** /proc counts CPU time in hundredths of a second on every architecture. */
const MS_PER_TICK = 10;
/** A process has this long to end after SIGTERM. */
export const GRACE_MS = 2_000;
const ANSWER_MS = 10_000;
export const HAS_PROC = process.platform === "linux";
/** The id of each tree that this process makes begins so. A tree with this id holds them all. */
export const PROCESS_ID = crypto.randomUUID();

interface Member {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  readonly hasEnded: boolean;
  readonly ownMs: number;
  /** The CPU time of its children that have ended. */
  readonly childrenMs: number;
}

export class ProcessTree {
  readonly #id: string;
  readonly #groups = new Set<number>();
  #members = new Map<number, Member>();
  #strangers = new Set<number>([process.pid]);
  /** The CPU time of members that ended with no parent in the tree to inherit it. */
  #orphansMs = 0;

  constructor(id = `${PROCESS_ID}/${crypto.randomUUID()}`) {
    this.#id = id;
  }

  /** The tree that this process was started in. It is no member itself. */
  static own(): ProcessTree {
    return new ProcessTree(process.env[VARIABLE]?.split(" ").at(-1));
  }

  /** All that the parent of this process has started. */
  static ofCommand(): ProcessTree {
    return new ProcessTree(ProcessTree.own().#id.split("/")[0]);
  }

  /** A process joins the tree by having this in its environment. */
  get env(): Record<string, string> {
    return { [VARIABLE]: `${process.env[VARIABLE] ?? ""} ${this.#id}`.trim() };
  }

  /** Adds the group of a process that was started with `detached`. */
  addGroup(pid: number): void {
    this.#groups.add(pid);
  }

  /** The CPU time so far. It includes every child of this process that has ended. */
  cpuMs(): number {
    const living = this.#scan().map(
      ({ pid, ownMs, childrenMs }) => Math.max(ownMs, threadsMs(pid)) + childrenMs,
    );
    return sum(living) + this.#orphansMs + (memberAt(process.pid)?.childrenMs ?? 0);
  }

  /** Memory that processes share counts once for each. */
  rssBytes(): number {
    return sum(this.#scan().map(({ pid }) => sizeOf(pid, "VmRSS")));
  }

  /** The seal's hooks collect all garbage first, and Node's tells what survives. Of any other process, its resident data. */
  async heldBytes(): Promise<number> {
    const heldBy = ({ pid }: Member): Promise<number> =>
      text(connect({ path: `\0loop-bench-heap-${pid}`, signal: AbortSignal.timeout(ANSWER_MS) }))
        .then(Number, () => 0)
        .then((told) => told || sizeOf(pid, "RssAnon"));
    return sum(await Promise.all(this.#scan().map(heldBy)));
  }

  /** The name and the first environment of each member. */
  programs(): { program: string; env: Record<string, string | undefined> }[] {
    return this.#scan().map(({ pid }) => ({
      program: basename(fileOf(pid, "exe", readlinkSync)),
      env: Object.fromEntries(
        fileOf(pid, "environ")
          .split("\0")
          .map((pair) => pair.split(/=(.*)/s)),
      ),
    }));
  }

  /** Whether a member has the TCP socket with this local port. */
  holdsPort(port: number): boolean {
    const ending = `:${port.toString(16).toUpperCase().padStart(4, "0")}`;
    const table = fileOf(process.pid, "net/tcp") + fileOf(process.pid, "net/tcp6");
    const rows = table.split("\n").map((line) => line.trim().split(/ +/));
    const sockets = rows.flatMap((row) => (row[1]?.endsWith(ending) ? `socket:[${row[9]}]` : []));
    return this.#scan().some(({ pid }) =>
      fileOf(pid, "fd", readdirSync)
        .split(",")
        .some((fd) => sockets.includes(fileOf(pid, `fd/${fd}`, readlinkSync))),
    );
  }

  isAlive(): boolean {
    const members = this.#scan();
    return HAS_PROC ? members.some(({ hasEnded }) => !hasEnded) : this.#groups.size > 0;
  }

  /** No process gets the signal twice, since many take a second one as an order to hurry. */
  signal(name: NodeJS.Signals): void {
    const apart = this.#scan().filter(({ group }) => !this.#groups.has(group));
    for (const group of this.#groups) send(-group, name);
    for (const { pid } of apart) send(pid, name);
  }

  /** A member may start another between the look and the signal, so this goes on until none is left. */
  kill(): void {
    this.#blockUntilEnded(() => this.signal("SIGKILL"));
  }

  /** Blocks, so that it can run while this process exits. */
  end(): void {
    this.signal("SIGTERM");
    this.#blockUntilEnded();
    this.kill();
  }

  #blockUntilEnded(meanwhile?: () => void): void {
    const deadline = performance.now() + GRACE_MS;
    while (this.isAlive() && performance.now() < deadline) {
      meanwhile?.();
      if (meanwhile && !HAS_PROC) return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }

  #scan(): Member[] {
    // The number of an empty group can go to a stranger.
    for (const group of this.#groups) if (!send(-group, 0)) this.#groups.delete(group);
    const pids = HAS_PROC ? readdirSync("/proc").map(Number).filter(Boolean) : [];
    const [members, strangers] = [new Map<number, Member>(), new Set([process.pid])];
    for (const pid of pids) {
      const found = this.#strangers.has(pid) ? undefined : memberAt(pid);
      const belongs =
        found &&
        (this.#members.has(pid) ||
          members.has(found.parent) ||
          this.#groups.has(found.group) ||
          fileOf(pid, "environ").includes(this.#id));
      if (belongs) members.set(pid, found);
      else strangers.add(pid);
    }
    for (const { pid, parent, ownMs, childrenMs } of this.#members.values()) {
      const isInherited = parent === process.pid || this.#members.has(parent);
      if (!members.has(pid) && !isInherited) this.#orphansMs += ownMs + childrenMs;
    }
    [this.#members, this.#strangers] = [members, strangers];
    return [...members.values()];
  }
}

/** The one in statistics.ts would load that file's library into every measured process. */
function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

function sizeOf(pid: number, name: string): number {
  return (
    1024 * Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(fileOf(pid, "status"))?.[1] ?? 0)
  );
}

/** It is exact to the nanosecond, but leaves out the threads that have ended. */
function threadsMs(pid: number): number {
  const ids = fileOf(pid, "task", readdirSync).split(",");
  return sum(ids.map((id) => Number(fileOf(pid, `task/${id}/schedstat`).split(" ")[0]))) / 1e6;
}

function memberAt(pid: number): Member | undefined {
  const stat = fileOf(pid, "stat");
  if (!stat) return undefined;
  // The fields follow the program's name, which may hold spaces and brackets.
  const [state, ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [parent = 0, group = 0] = fields.map(Number);
  const ms = (from: number): number => sum(fields.slice(from, from + 2).map(Number)) * MS_PER_TICK;
  return { pid, parent, group, hasEnded: state === "Z", ownMs: ms(10), childrenMs: ms(12) };
}

/** It is empty for a process that is gone, or is another user's. */
function fileOf(pid: number, name: string, read: (path: string) => unknown = readFileSync): string {
  try {
    return String(read(`/proc/${pid}/${name}`));
  } catch {
    return "";
  }
}

function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}
