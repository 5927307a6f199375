// LangGraph's own checkpointers. Each is loaded only when a task is saved in it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { BaseCheckpointSaver } from "@langchain/langgraph";
import { checkFormat, damaged, storeFailure } from "../../shared/state/errors.ts";
import { requireDriver } from "../../shared/state/optional.ts";
import { makeFolder } from "../../shared/state/shelf.ts";
import type { Database, StoreSettings } from "../../shared/state/store.ts";
import { errorText } from "../../shared/text/strings.ts";

/** Of what we add to LangGraph's messages. SQLite holds it as `user_version`. */
export const FORMAT = 1;

export interface Store {
  readonly name: string;
  readonly saver: BaseCheckpointSaver;
  /** The task's threads, oldest first. A checkpointer cannot list them without loading them all. */
  threads(): Promise<string[]>;
  close(): Promise<void>;
}

export async function openStore(settings: StoreSettings): Promise<Store> {
  const { database, redact } = settings;
  const store = await (database ? openPostgres(settings, database) : openSqlite(settings));
  const { name, saver } = store;
  const { serde } = saver;
  saver.serde = {
    async dumpsTyped(value): Promise<[string, Uint8Array]> {
      const [type, bytes] = await serde.dumpsTyped(value);
      if (!redact || type !== "json") return [type, bytes];
      return [type, Buffer.from(redact(new TextDecoder().decode(bytes)))];
    },
    loadsTyped: (type, data) =>
      serde.loadsTyped(type, data).catch((error) => {
        throw damaged(name, errorText(error));
      }),
  };
  // Otherwise the graph rejects with the driver's error, which could not be told from a bug.
  for (const method of ["getTuple", "put", "putWrites"] as const) {
    const call = saver[method].bind(saver) as (...args: unknown[]) => Promise<never>;
    saver[method] = (...args: unknown[]) =>
      call(...args).catch((error) => {
        throw explain(name, error);
      });
  }
  return store;
}

export function explain(name: string, error: unknown): Error {
  const corrupt = /^SQLITE_(CORRUPT|NOTADB)/.test(String((error as { code?: unknown }).code));
  return corrupt ? damaged(name, errorText(error)) : storeFailure(name, error);
}

async function openSqlite(settings: StoreSettings): Promise<Store> {
  requireDriver("sqlite");
  const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
  const path = join(settings.dir, settings.id, "checkpoints.sqlite");
  const name = `the SQLite file ${path}`;
  const isNew = !existsSync(path);
  if (isNew && !settings.fresh) throw damaged(name, "it is missing");
  let saver: InstanceType<typeof SqliteSaver> | undefined;
  try {
    makeFolder(settings);
    saver = SqliteSaver.fromConnString(path);
    const { db } = saver;
    if (isNew) db.pragma(`user_version = ${FORMAT}`);
    checkFormat(name, db.pragma("user_version", { simple: true }), FORMAT);
    await saver.getTuple({ configurable: { thread_id: "" } }); // Makes the tables, and turns WAL on.
    // NORMAL, which the checkpointer leaves in place, syncs only when the log is folded in.
    db.pragma(`synchronous = ${settings.fsync === false ? "NORMAL" : "FULL"}`);
    const threads = "SELECT thread_id FROM checkpoints GROUP BY 1 ORDER BY min(checkpoint_id)";
    return {
      name,
      saver,
      threads: async () => db.prepare(threads).pluck().all(),
      close: async () => void db.close(),
    };
  } catch (error) {
    saver?.db.close();
    throw explain(name, error);
  }
}

async function openPostgres({ id, fsync }: StoreSettings, database: Database): Promise<Store> {
  requireDriver("postgres");
  const { PostgresSaver } = await import("@langchain/langgraph-checkpoint-postgres");
  const { connectPool, DATABASE, oneAtATime } = await import("../../shared/state/postgres.ts");
  const { schema } = database;
  const pool = connectPool(
    database,
    fsync === false ? { options: "-c synchronous_commit=off" } : {},
  );
  const saver = new PostgresSaver(pool, undefined, { schema });
  try {
    await oneAtATime(pool, () => saver.setup());
  } catch (error) {
    await pool.end();
    throw storeFailure(DATABASE, error);
  }
  const threads = `SELECT thread_id FROM "${schema}".checkpoints WHERE starts_with(thread_id, $1)
    GROUP BY 1 ORDER BY min(checkpoint_id COLLATE "C")`;
  return {
    name: DATABASE,
    saver,
    threads: async () => (await pool.query(threads, [`${id}/`])).rows.map((row) => row.thread_id),
    close: () => pool.end(),
  };
}
