// A folder and a database schema for the saved state of one suite's run, which are removed after it.

import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Database, Place } from "../../shared/state/store.ts";

export type StatePlace = Omit<Place, "id">;

export async function withStatePlace<T>(
  server: Database | undefined,
  use: (place: StatePlace) => Promise<T>,
): Promise<T> {
  const database = server && { ...server, schema: `loop_bench_${randomBytes(6).toString("hex")}` };
  const postgres = database && (await import("../../shared/state/postgres.ts"));
  if (database) await postgres?.queryOnce(database, "SELECT"); // Fails now, and not minutes in.
  // The state is kept out of the system's temporary folder, which is often memory, where fsync costs nothing.
  mkdirSync("scratch", { recursive: true });
  const dir = resolve(mkdtempSync(join("scratch", "state-")));
  const remove = (): void => rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  process.once("exit", remove);
  try {
    return await use({ dir, database });
  } finally {
    process.off("exit", remove);
    remove();
    if (database) await postgres?.dropSchema(database);
  }
}
