// The shelf in PostgreSQL, so that any machine that reaches the database can resume a task.
import type { Pool, PoolClient, PoolConfig } from "pg";
import { LeaseHeld, storeFailure } from "./errors.ts";
import { requireDriver } from "./optional.ts";
import type { Database, Shelf } from "./store.ts";

requireDriver("pg");
const { default: pg } = await import("pg");

export const DATABASE = "the database in DATABASE_URL";

const UNDEFINED_TABLE = "42P01";
/** The server then drops the session of a machine that vanished, and its lock, in about 25 s. */
const KEEP_ALIVE =
  "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3";

export function connectPool({ url }: Database, options: PoolConfig = {}): Pool {
  const pool = new pg.Pool({
    connectionString: url,
    connectionTimeoutMillis: 10_000,
    query_timeout: 60_000,
    keepAlive: true,
    ...options,
  });
  // A broken connection fails its next query. With no listener, it would end the process.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

/** CREATE ... IF NOT EXISTS can fail when two sessions run it at once. */
export async function oneAtATime(pool: Pool, setUp: () => Promise<unknown>): Promise<void> {
  const client = await pool.connect();
  try {
    await client.query("SELECT pg_advisory_lock(hashtextextended('loop-bench set-up', 0))");
    await setUp();
    await client.query("SELECT pg_advisory_unlock_all()");
    client.release();
  } catch (error) {
    client.release(true);
    throw error;
  }
}

/** The lease is an advisory lock, which the server releases when its session ends. */
export function databaseShelf(id: string, database: Database): Shelf {
  const pool = connectPool(database);
  const schema = pg.escapeIdentifier(database.schema);
  const lost = new AbortController();
  let holder: PoolClient | undefined;
  const explain = (error: unknown): never => {
    throw storeFailure(DATABASE, error);
  };

  async function lease(): Promise<void> {
    holder = await pool.connect();
    holder.on("error", (error) => lost.abort(storeFailure(DATABASE, error)));
    await holder.query(KEEP_ALIVE);
    const { rows } = await holder.query(
      "SELECT pg_try_advisory_lock(hashtextextended($1, 0)) AS taken",
      [`${database.schema}/${id}`],
    );
    if (!rows[0].taken) throw new LeaseHeld(id);
  }

  async function writeRecord(json: string): Promise<void> {
    await oneAtATime(pool, () =>
      pool.query(`CREATE SCHEMA IF NOT EXISTS ${schema};
        CREATE TABLE IF NOT EXISTS ${schema}.records (id text PRIMARY KEY, record text NOT NULL)`),
    );
    await pool.query(
      `INSERT INTO ${schema}.records VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET record = $2`,
      [id, json],
    );
  }

  return {
    name: DATABASE,
    leaseLost: lost.signal,
    lease: () => lease().catch(explain),
    readRecord: () =>
      pool.query(`SELECT record FROM ${schema}.records WHERE id = $1`, [id]).then(
        ({ rows }) => rows[0]?.record,
        (error) => (error.code === UNDEFINED_TABLE ? undefined : explain(error)),
      ),
    writeRecord: (json) => writeRecord(json).catch(explain),
    async close(): Promise<void> {
      // Ending the session would release the lock too, but perhaps after the next process asks.
      await holder?.query("SELECT pg_advisory_unlock_all()").catch(() => {});
      holder?.release(true);
      await pool.end();
    },
  };
}

export async function queryOnce<Row>(
  database: Database,
  sql: string,
  values: unknown[] = [],
): Promise<Row[]> {
  const pool = connectPool(database);
  try {
    return (await pool.query(sql, values)).rows;
  } catch (error) {
    throw storeFailure(DATABASE, error);
  } finally {
    await pool.end();
  }
}

export async function dropSchema(database: Database): Promise<void> {
  await queryOnce(
    database,
    `DROP SCHEMA IF EXISTS ${pg.escapeIdentifier(database.schema)} CASCADE`,
  );
}
