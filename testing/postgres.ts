import { randomBytes } from "node:crypto";
import { onTestFinished } from "vitest";
import { dropSchema } from "../shared/state/postgres.ts";
import type { Database } from "../shared/state/store.ts";

export const DATABASE_URL = process.env.DATABASE_URL || undefined;

/** Says once in each test file what is left out. */
export function notePostgres(tests: string): void {
  if (DATABASE_URL) return;
  process.stderr.write(
    `Skipped: ${tests} on PostgreSQL, as DATABASE_URL is not set. Run: bash scripts/with-postgres.sh npm run test:slow (or npm test)\n`,
  );
}

/** A schema of the test's own, which is dropped when the test ends. */
export function tempDatabase(): Database {
  const database = {
    url: DATABASE_URL as string,
    schema: `test_${randomBytes(6).toString("hex")}`,
  };
  onTestFinished(() => dropSchema(database));
  return database;
}
