// The shelf in PostgreSQL, so that any machine that reaches the database can resume a task.
import { randomUUID } from "node:crypto";
import type { Pool, PoolClient, PoolConfig } from "pg";
import { LeaseHeld, LeaseLost, storeFailure } from "./errors.ts";
import { requireDriver } from "./optional.ts";
import type { Database, Fence, Shelf } from "./store.ts";

requireDriver("pg");
const { default: pg } = await import("pg");

export const DATABASE = "the database in DATABASE_URL";

const UNDEFINED_TABLE = "42P01";
const DIVISION_BY_ZERO = "22012";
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

/**
 * Runs `last` and commits, unless the lease has passed on. It is all one message, so a process that
 * freezes cannot hold the lease's row, and a new holder waits for a commit that is under way.
 */
export async function commitFenced(
  client: PoolClient,
  { database, fence }: { database: Database; fence?: Fence },
  last = "",
): Promise<void> {
  fence?.check();
  // Plain SQL has no statement that raises an error, so this divides by the rows that it finds.
  const check = fence
    ? `SELECT 1 / count(*) FROM (SELECT FROM ${pg.escapeIdentifier(database.schema)}.leases
        WHERE id = ${pg.escapeLiteral(fence.id)} AND token = ${pg.escapeLiteral(fence.token)} FOR SHARE) held`
    : "";
  await client.query(`${check}; ${last}; COMMIT`).catch((error) => {
    throw fence && error.code === DIVISION_BY_ZERO ? new LeaseLost(fence.id) : error;
  });
}

/**
 * The lease is an advisory lock, which the server releases when its session ends. Its latest holder
 * is named in the table `leases`, for the saves that other sessions make.
 */
export function databaseShelf(id: string, database: Database): Shelf {
  const pool = connectPool(database);
  const schema = pg.escapeIdentifier(database.schema);
  const lost = new AbortController();
  let holder: PoolClient | undefined;
  let fence: Fence | undefined;
  const explain = (error: unknown): never => {
    throw storeFailure(DATABASE, error);
  };

  async function lease(): Promise<void> {
    holder = await pool.connect();
    holder.on("error", () => lost.abort(new LeaseLost(id, `its session with ${DATABASE} ended`)));
    await holder.query(KEEP_ALIVE);
    const { rows } = await holder.query(
      "SELECT pg_try_advisory_lock(hashtextextended($1, 0)) AS taken",
      [`${database.schema}/${id}`],
    );
    if (!rows[0].taken) throw new LeaseHeld(id);
    const token = randomUUID();
    await upsert("leases", "token", token);
    fence = { id, token, contested: false, check: () => lost.signal.throwIfAborted() };
  }

  /** It uses the lease's own session, if there is one, so it fails once the lease is lost. */
  async function upsert(table: string, column: string, value: string): Promise<void> {
    const sql = `INSERT INTO ${schema}.${table} VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET ${column} = $2`;
    const write = (): Promise<unknown> => (holder ?? pool).query(sql, [id, value]);
    await write().catch(async (error) => {
      if (error.code !== UNDEFINED_TABLE) throw lost.signal.reason ?? error;
      await oneAtATime(pool, () =>
        pool.query(`CREATE SCHEMA IF NOT EXISTS ${schema};
          CREATE TABLE IF NOT EXISTS ${schema}.${table} (id text PRIMARY KEY, ${column} text NOT NULL)`),
      );
      await write();
    });
  }

  return {
    name: DATABASE,
    leaseLost: lost.signal,
    get fence(): Fence | undefined {
      return fence;
    },
    lease: () => lease().catch(explain),
    readRecord: () =>
      pool.query(`SELECT record FROM ${schema}.records WHERE id = $1`, [id]).then(
        ({ rows }) => rows[0]?.record,
        (error) => (error.code === UNDEFINED_TABLE ? undefined : explain(error)),
      ),
    writeRecord: (json) => upsert("records", "record", json).catch(explain),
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
