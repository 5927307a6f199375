// What stands beside a loop's own state: a record of what the task is, and a lease on it.

import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { LeaseHeld, LeaseLost, storeFailure } from "./errors.ts";
import { type FolderLease, takeLease } from "./lease.ts";
import type { Fence, Place, Shelf } from "./store.ts";

export async function openShelf({ id, dir, database }: Place): Promise<Shelf> {
  if (database) return (await import("./postgres.ts")).databaseShelf(id, database);
  const folder = join(dir, id);
  const record = join(folder, "record.json");
  const name = `the state folder ${folder}`;
  const guarded = async <T>(action: () => T): Promise<T> => {
    try {
      return action();
    } catch (error) {
      throw storeFailure(name, error);
    }
  };
  const lost = new AbortController();
  let release: FolderLease | undefined;
  let fence: Fence | undefined;
  function check(): void {
    if (release?.isHeld() === false) lost.abort(new LeaseLost(id));
    lost.signal.throwIfAborted();
  }
  return {
    name,
    leaseLost: lost.signal,
    get fence(): Fence | undefined {
      return fence;
    },
    lease: () =>
      guarded(() => {
        makeFolder({ id, dir });
        release = takeLease(folder);
        if (!release) throw new LeaseHeld(id);
        fence = { id, token: release.token, contested: release.contested, check };
      }),
    readRecord: () =>
      guarded(() => (existsSync(record) ? readFileSync(record, "utf8") : undefined)),
    writeRecord: (json) => guarded(() => writeWhole(record, `${json}\n`, fence)),
    close: () => guarded(() => release?.()),
  };
}

/** The task's own folder. It holds all that was said, so only its owner may read it. */
export function makeFolder({ id, dir }: Place): string {
  mkdirSync(dir, { recursive: true });
  mkdirSync(join(dir, id), { recursive: true, mode: 0o700 });
  return join(dir, id);
}

/** After a crash or a power cut, the file is whole or absent. */
export function writeWhole(path: string, text: string | Uint8Array, fence?: Fence): void {
  const draft = `${path}.draft`;
  fence?.check();
  try {
    writeFileSync(draft, text, { flush: true });
    fence?.check();
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
  const folder = openSync(join(path, ".."), "r");
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
