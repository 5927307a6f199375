// The database drivers, which a default install leaves out.
import { InputError } from "../input-error.ts";

const PACKAGES = {
  sqlite: "@langchain/langgraph-checkpoint-sqlite",
  postgres: "@langchain/langgraph-checkpoint-postgres",
  pg: "pg",
};

export function hasDriver(driver: keyof typeof PACKAGES): boolean {
  try {
    return Boolean(import.meta.resolve(PACKAGES[driver]));
  } catch {
    return false;
  }
}

/** Says how to install the driver, if it is absent. */
export function requireDriver(driver: keyof typeof PACKAGES): void {
  if (hasDriver(driver)) return;
  // The SQLite checkpointer asks for a release of its driver that must be downloaded or compiled.
  const [store, command] =
    driver === "sqlite"
      ? ["SQLite", `npm pkg set overrides.better-sqlite3=13 && npm install ${PACKAGES.sqlite}`]
      : ["PostgreSQL", `npm install ${PACKAGES.pg} ${PACKAGES.postgres}`];
  throw new InputError(`saving in ${store} needs a package that is not installed. Run: ${command}`);
}
