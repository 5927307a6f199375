// LangGraph's PostgreSQL checkpointer. Each of its transactions also checks the lease and counts
// the rows that it added, in the message that commits it, so a save takes no more round trips.
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import pg, { type Pool, type PoolClient, type QueryResult } from "pg";
import { behind, checkFormat, damaged, storeFailure } from "../../shared/state/errors.ts";
import { commitFenced, connectPool, DATABASE, oneAtATime } from "../../shared/state/postgres.ts";
import type { Database, StoreSettings } from "../../shared/state/store.ts";
import { outlineChecksum } from "./checksums.ts";
import type { OpenedStore } from "./store-types.ts";

type Settings = StoreSettings & { readonly database: Database };

const TABLES = ["checkpoints", "checkpoint_blobs", "checkpoint_writes"];
/** The open transaction of a frozen process would otherwise block the next holder of the lease. */
const BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '25s'";

/** Keeps a checksum of each checkpoint in its metadata. One of an earlier release has none. */
class CheckedSaver extends PostgresSaver {
  override put(
    ...[config, checkpoint, metadata, versions]: Parameters<PostgresSaver["put"]>
  ): ReturnType<PostgresSaver["put"]> {
    const checked = { ...metadata, loop_bench_sum: outlineChecksum(checkpoint) };
    return super.put(config, checkpoint, checked, versions);
  }

  override async getTuple(
    ...[config]: Parameters<PostgresSaver["getTuple"]>
  ): ReturnType<PostgresSaver["getTuple"]> {
    const tuple = await super.getTuple(config);
    const sum = (tuple?.metadata as { loop_bench_sum?: number } | undefined)?.loop_bench_sum;
    if (!tuple || sum === undefined || sum === outlineChecksum(tuple.checkpoint)) return tuple;
    throw damaged(
      DATABASE,
      "a checkpoint does not match its checksum, so a row was altered or moved",
    );
  }
}

/** `newest` is the format of a new task. */
export async function openPostgres(settings: Settings, newest: number): Promise<OpenedStore> {
  const { id, fsync, database } = settings;
  const schema = pg.escapeIdentifier(database.schema);
  const options = { schema: database.schema };
  const pool = connectPool(
    database,
    fsync === false ? { options: "-c synchronous_commit=off" } : {},
  );
  try {
    await oneAtATime(pool, async () => {
      await new PostgresSaver(pool, undefined, options).setup();
      await pool.query(`CREATE TABLE IF NOT EXISTS ${schema}.progress
        (id text, thread_id text, saved bigint NOT NULL, format int, PRIMARY KEY (id, thread_id))`);
    });
    const format = await inspect(pool, settings, newest);
    const threads = `SELECT thread_id FROM ${schema}.checkpoints WHERE starts_with(thread_id, $1)
      GROUP BY 1 ORDER BY min(checkpoint_id COLLATE "C")`;
    return {
      name: DATABASE,
      saver: new CheckedSaver(guarded(pool, settings), undefined, options),
      format,
      threads: async () => (await pool.query(threads, [`${id}/`])).rows.map((row) => row.thread_id),
      close: () => pool.end(),
    };
  } catch (error) {
    await pool.end();
    throw storeFailure(DATABASE, error);
  }
}

/** Gives the task's format, which stands in a row with no thread, or refuses a task that lost rows. */
async function inspect(pool: Pool, settings: Settings, newest: number): Promise<number> {
  const { id, fresh, database } = settings;
  const schema = pg.escapeIdentifier(database.schema);
  const progress = `${schema}.progress`;
  if (fresh) {
    const begin = `INSERT INTO ${progress} VALUES ($1, '', 0, $2) ON CONFLICT DO NOTHING`;
    await pool.query(begin, [id, newest]);
  }
  const { rows } = await pool.query(
    `SELECT coalesce(max(format), 1) AS format, sum(saved)::int AS saved,
      sum(least(saved, ${rowsOf(schema, "p.thread_id")}))::int AS found FROM ${progress} p WHERE id = $1`,
    [id],
  );
  const { format, saved, found } = rows[0];
  checkFormat(`${id} in ${DATABASE}`, format, newest);
  if (found >= saved) return format;
  throw behind(
    `${id} in ${DATABASE}`,
    `it holds ${found} of the ${saved} rows that were saved, so rows were deleted, or a table is an older copy`,
    `run "DELETE FROM ${database.schema}.progress WHERE id = '${id}'"`,
  );
}

function rowsOf(schema: string, thread: string): string {
  return TABLES.map(
    (table) => `(SELECT count(*) FROM ${schema}.${table} WHERE thread_id = ${thread})`,
  ).join(" + ");
}

/** The pool as the checkpointer uses it. It takes a client only to insert rows of one thread. */
function guarded(pool: Pool, settings: Settings): Pool {
  const schema = pg.escapeIdentifier(settings.database.schema);
  const id = pg.escapeLiteral(settings.id);
  const counted = new Set<string>();

  /** A thread of an earlier release has rows and no count, so the first save counts them all. */
  function count(thread: string, added: number): string {
    const key = pg.escapeLiteral(thread);
    const add = `SET saved = p.saved + ${added}`;
    return counted.has(thread)
      ? `UPDATE ${schema}.progress p ${add} WHERE id = ${id} AND thread_id = ${key}`
      : `INSERT INTO ${schema}.progress AS p VALUES (${id}, ${key}, ${rowsOf(schema, key)})
          ON CONFLICT (id, thread_id) DO UPDATE ${add}`;
  }

  function transaction(client: PoolClient): object {
    let thread = "";
    let added = 0;
    async function query(sql: string, values?: [thread: string]): Promise<QueryResult | undefined> {
      if (sql === "COMMIT") {
        await commitFenced(client, settings, thread && count(thread, added));
        counted.add(thread);
        return undefined;
      }
      if (!values) return client.query(sql === "BEGIN" ? BEGIN : sql);
      // A row that an upsert replaced has an xmax.
      const returning = `${sql.replace(/;\s*$/, "")} RETURNING xmax = 0 AS added`;
      const result = await client.query(returning, values);
      [thread] = values;
      if (result.rows[0]?.added) added++;
      return result;
    }
    return { query, release: () => client.release() };
  }
  const connect = async (): Promise<object> => transaction(await pool.connect());
  return { query: pool.query.bind(pool), connect } as unknown as Pool;
}
