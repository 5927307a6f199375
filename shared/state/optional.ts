// The database drivers, which a default install leaves out. docs/install.md lists them.
import { InputError } from "../input-error.ts";

const INSTALL = {
  PostgreSQL: "npm install pg @langchain/langgraph-checkpoint-postgres",
  // The checkpointer asks for release 12 of the driver, which must be downloaded or compiled.
  SQLite:
    "npm pkg set overrides.better-sqlite3=13 && npm install @langchain/langgraph-checkpoint-sqlite",
};

/** Gives the module that is being imported, or says how to install it. */
export async function driverFor<T>(store: keyof typeof INSTALL, importing: Promise<T>): Promise<T> {
  try {
    return await importing;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new InputError(
      `saving in ${store} needs a package that is not installed. Run: ${INSTALL[store]}`,
    );
  }
}
