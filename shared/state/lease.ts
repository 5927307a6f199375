// A lease on a folder, among the processes of one machine. It is a symbolic link that names its
// holder, since making one is atomic and fails if the name is taken.
import { randomUUID } from "node:crypto";
import {
  lstatSync,
  lutimesSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";

const RENEW_MS = 2_000;
/** For a holder whose process cannot be seen from here, as in another container. */
export const EXPIRY_MS = 30_000;

/** Calling it releases the lease. */
export interface FolderLease {
  (): void;
  readonly token: string;
  /** The former holder neither released the lease nor is known to be dead. */
  readonly contested: boolean;
  isHeld(): boolean;
}

/** Gives a function that releases the lease, or undefined while a living process holds it. */
export function takeLease(folder: string): FolderLease | undefined {
  const me = [process.pid, startOf(process.pid), scope()].join(" ");
  // A dead holder's link is passed over and never removed: two heirs could each remove the other's.
  for (let number = 1; ; ) {
    const path = join(folder, `lease-${number}`);
    try {
      symlinkSync(me, path);
      return hold(path, me);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    // A copy of the folder may have made something else of the link. Nobody holds that.
    if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() !== false) {
      const holder = orUndefined(() => readlinkSync(path));
      if (holder !== undefined && isAlive(holder, path)) return undefined;
      // One that released the lease and then ended did not die with it, and the name is free again.
      if (holder === undefined || holder !== orUndefined(() => readlinkSync(path))) continue;
    }
    number++;
  }
}

/**
 * The link `writer` names the latest holder. An earlier one that wakes up finds another name there,
 * or none, even if its heir has come and gone.
 */
function hold(path: string, me: string): FolderLease {
  const writer = join(path, "../writer");
  const nonce = randomUUID();
  const token = `${nonce} ${me}`;
  const former = orUndefined(() => readlinkSync(writer))?.slice(nonce.length + 1);
  symlinkSync(token, `${writer}-${nonce}`);
  renameSync(`${writer}-${nonce}`, writer);

  const isHeld = (): boolean => orUndefined(() => readlinkSync(writer)) === token;
  const renew = (): unknown =>
    isHeld() && orUndefined(() => lutimesSync(path, new Date(), new Date()));
  const timer = setInterval(renew, RENEW_MS).unref();
  function release(): void {
    clearInterval(timer);
    // A lost lease keeps its link. A third process would take the free name beside the heir's.
    if (!isHeld()) return;
    rmSync(writer, { force: true });
    rmSync(path, { force: true });
  }
  const contested = former !== undefined && isRunning(former) !== false;
  return Object.assign(release, { token, contested, isHeld });
}

function isAlive(holder: string, path: string): boolean {
  const renewedAt = lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return isRunning(holder) ?? Date.now() - renewedAt < EXPIRY_MS;
}

/** Undefined if the holder's process cannot be seen from here. */
function isRunning(holder: string): boolean | undefined {
  const [pid, start, ...where] = holder.split(" ");
  return start && where.join(" ") === scope() ? startOf(Number(pid)) === start : undefined;
}

/** Tells a process from a later one with the same id. Undefined for a dead one, and off Linux. */
function startOf(pid: number): string | undefined {
  const stat = orUndefined(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields?.[0] === "Z" ? undefined : fields?.[19];
}

/** Within which a process id means the same process. */
function scope(): string {
  return `${hostname()} ${orUndefined(() => readlinkSync("/proc/self/ns/pid"))}`;
}

function orUndefined<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
