// A lease on a folder, among the processes of one machine. It is a symbolic link that names its
// holder, since making one is atomic and fails if the name is taken.
import { lstatSync, lutimesSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";

const RENEW_MS = 2_000;
/** For a holder whose process cannot be seen from here, as in another container. */
export const EXPIRY_MS = 30_000;

/** Gives a function that releases the lease, or undefined while a living process holds it. */
export function takeLease(folder: string): (() => void) | undefined {
  const me = [process.pid, startOf(process.pid), scope()].join(" ");
  // A dead holder's link is passed over and never removed: two heirs could each remove the other's.
  for (let number = 1; ; ) {
    const path = join(folder, `lease-${number}`);
    try {
      symlinkSync(me, path);
      return hold(path);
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

function hold(path: string): () => void {
  const renew = (): unknown => orUndefined(() => lutimesSync(path, new Date(), new Date()));
  const timer = setInterval(renew, RENEW_MS).unref();
  return () => {
    clearInterval(timer);
    rmSync(path, { force: true });
  };
}

function isAlive(holder: string, path: string): boolean {
  const [pid, start, ...where] = holder.split(" ");
  if (start && where.join(" ") === scope()) return startOf(Number(pid)) === start;
  return Date.now() - (lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < EXPIRY_MS;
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
