// LangGraph's SQLite checkpointer, in the task's folder.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { behind, checkFormat, damaged, explain } from "../../shared/state/errors.ts";
import { Progress } from "../../shared/state/progress.ts";
import { makeFolder } from "../../shared/state/shelf.ts";
import type { Fence, StoreSettings } from "../../shared/state/store.ts";
import type { OpenedStore } from "./store-types.ts";

type Sqlite = SqliteSaver["db"];

const TABLES = ["checkpoints", "writes"];
const ROWS = `SELECT ${TABLES.map((table) => `(SELECT count(*) FROM ${table})`).join(" + ")}`;
const THREADS = "SELECT thread_id FROM checkpoints GROUP BY 1 ORDER BY min(checkpoint_id)";

/** `newest` is the format of a new file, which holds it as `user_version`. */
export async function openSqlite(settings: StoreSettings, newest: number): Promise<OpenedStore> {
  const path = join(settings.dir, settings.id, "checkpoints.sqlite");
  const name = `the SQLite file ${path}`;
  let saver: SqliteSaver | undefined;
  try {
    // SQLite would delete the -wal file of an empty database.
    const isNew = !statSync(path, { throwIfNoEntry: false })?.size;
    if (isNew && !settings.fresh) {
      throw damaged(name, existsSync(path) ? "it is empty" : "it is missing");
    }
    makeFolder(settings);
    const progress = new Progress(settings);
    saver = SqliteSaver.fromConnString(path);
    const { db } = saver;
    if (isNew) db.pragma(`user_version = ${newest}`);
    const format = inspect(db, name, { progress, newest, isNew });
    await saver.getTuple({ configurable: { thread_id: "" } }); // Makes the tables, and turns WAL on.
    // NORMAL, which the checkpointer leaves in place, syncs only when the log is folded in.
    db.pragma(`synchronous = ${settings.fsync === false ? "NORMAL" : "FULL"}`);
    if (settings.fence) fenceWrites(db, settings.fence);
    const rows = db.prepare(ROWS).pluck();
    return {
      name,
      saver,
      format,
      onSaved: () => progress.note(rows.get()),
      threads: async () => db.prepare(THREADS).pluck().all(),
      async close(): Promise<void> {
        progress.close();
        db.close();
      },
    };
  } catch (error) {
    saver?.db.close();
    throw explain(name, error);
  }
}

/** Gives the file's format, or refuses the file and leaves it and its log as they are. */
function inspect(
  db: Sqlite,
  name: string,
  { progress, newest, isNew }: { progress: Progress; newest: number; isNew: boolean },
): number {
  const hasLog = existsSync(`${db.name}-wal`);
  const index = `${db.name}-shm`;
  // SQLite removes the index before the log. For a run with no count, this is the only sign.
  if (!hasLog && !progress.isKnown && existsSync(index)) {
    throw behind(name, "its -wal file was lost", `delete ${index}`);
  }
  const cause = `its -wal file was ${hasLog ? "cut short" : "lost"}`;
  // A connection that may write folds the log into the file when it closes.
  const reader: Sqlite = hasLog ? new db.constructor(db.name, { readonly: true }) : db;
  try {
    const format = reader.pragma("user_version", { simple: true });
    checkFormat(name, format, newest);
    const hasTables = TABLES.every((table) => reader.pragma(`table_info(${table})`).length > 0);
    if (!hasTables && !isNew) {
      const remedy = `Restore ${db.name}-wal, or start again.`;
      throw damaged(name, `${cause}, and held every saved step`, remedy);
    }
    progress.check(name, hasTables ? reader.prepare(ROWS).pluck().get() : 0, {
      unit: "rows",
      cause: `${cause}, rows were deleted, or it is an older copy`,
    });
    return format;
  } finally {
    if (hasLog) reader.close();
  }
}

/** A trigger runs under SQLite's write lock, so no other process saves between the check and the write. */
function fenceWrites(db: Sqlite, fence: Fence): void {
  db.function("check_lease", () => fence.check());
  db.pragma("temp_store = MEMORY");
  for (const table of TABLES) {
    db.exec(
      `CREATE TEMP TRIGGER fence_${table} BEFORE INSERT ON ${table} BEGIN SELECT check_lease(); END`,
    );
  }
  // Waits for a write that the former holder had begun, before anything is read.
  if (fence.contested) db.exec("BEGIN IMMEDIATE; COMMIT");
}
