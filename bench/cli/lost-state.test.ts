// Saved state that went back in time or was altered, and a process that lost its lease.
import { lutimesSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider } from "../../loops/conformance/mock-provider.ts";
import { queryOnce } from "../../shared/state/postgres.ts";
import { runCli, startCli, tempFolder } from "../../testing/cli.ts";
import { DATABASE_URL, notePostgres, tempDatabase } from "../../testing/postgres.ts";

notePostgres("lost state");

const SEARCH = reply({ calls: [{ name: "search_evidence", args: { query: "tea" } }] });
const TABLES = ["checkpoints", "checkpoint_blobs", "checkpoint_writes"];
/** Its id then means nothing to other processes, so its lease expires as a container's does. */
const ELSEWHERE = `--import=data:text/javascript,${encodeURIComponent(
  'import os from "node:os"; import m from "node:module"; os.hostname = () => "elsewhere"; m.syncBuiltinESMExports();',
)}`;

/** Starts a run of 12 calls, and gives it while its eighth waits for a reply. */
async function atCallEight({ loop, postgres = false, elsewhere = false }) {
  const eighth = Promise.withResolvers<() => void>();
  const { baseUrl, requests, close } = await startMockProvider([
    (response, request) => {
      if (requests.length === 8) return eighth.resolve(() => SEARCH(response, request));
      const results = request.body.messages.filter(({ role }) => role === "tool").length;
      return (results < 11 ? SEARCH : reply({ text: "Green." }))(response, request);
    },
  ]);
  onTestFinished(close);
  const dir = tempFolder();
  const database = postgres ? tempDatabase() : undefined;
  const env = database ? { DATABASE_SCHEMA: database.schema } : { DATABASE_URL: "" };
  const options = elsewhere && { NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} ${ELSEWHERE}` };
  const first = startCli(
    ["ask", "Tea?", "--loop", loop, "--base-url", baseUrl, "--max-steps", "12", "--state", dir],
    { env: { ...env, ...options } },
  );
  const [id] = await first.printed(/run-\w+/);
  const answer = await eighth.promise;
  const path = (file = "") => join(dir, id, file);
  const sql = (text) => queryOnce(database, text.replaceAll("@", `${database.schema}.`));
  const resume = (...more) => runCli(["resume", id, "--state", dir, ...more], { env });
  const stored = async () =>
    database
      ? Promise.all(
          [...TABLES, "progress"].map((t) => sql(`SELECT t::text FROM @${t} t ORDER BY 1`)),
        )
      : readdirSync(path())
          .filter((file) => /\.(jsonl?|sqlite|sqlite-wal)$/.test(file))
          .map((file) => [file, readFileSync(path(file), "latin1")]);

  async function expectRefusal(cause: RegExp) {
    const [before, calls] = [await stored(), requests.length];
    const { code, stderr } = await resume();
    expect(stderr).toMatch(cause);
    expect(stderr).toMatch(/^loop-bench: .*left as it is\. Restore .*\n$/);
    expect([code, requests.length]).toEqual([2, calls]);
    expect(await stored()).toEqual(before);
    return stderr;
  }
  async function expectAnswerAfter(calls: number) {
    const before = requests.length;
    expect(await resume()).toMatchObject({ code: 0, stdout: "Green.\n" });
    expect(requests.length - before).toBe(calls);
  }
  return { first, answer, path, sql, resume, stored, requests, expectRefusal, expectAnswerAfter };
}

async function killed(store) {
  const run = await atCallEight(store);
  run.first.child.kill("SIGKILL");
  await run.first.ended;
  return run;
}

test.each(["langgraph", "langgraph-stock"])(
  "%s refuses to go on without its -wal file, and goes on once it is back",
  async (loop) => {
    const { path, expectRefusal, expectAnswerAfter } = await killed({ loop });
    const log = readFileSync(path("checkpoints.sqlite-wal"));
    rmSync(path("checkpoints.sqlite-wal"));
    await expectRefusal(/-wal file was lost/);
    writeFileSync(path("checkpoints.sqlite-wal"), log);
    await expectAnswerAfter(5);
  },
);

test("SQLite that was emptied, cut short, put back or altered is refused", async () => {
  const { path, resume, expectRefusal, expectAnswerAfter } = await killed({ loop: "langgraph" });
  const [file, log] = [path("checkpoints.sqlite"), path("checkpoints.sqlite-wal")];
  const [whole, wholeLog] = [readFileSync(file), readFileSync(log)];
  writeFileSync(file, "");
  await expectRefusal(/it is empty/);
  writeFileSync(file, whole);
  writeFileSync(log, wholeLog.subarray(0, wholeLog.length / 2));
  await expectRefusal(/holds \d+ of the \d+ rows.*-wal file was cut short/);

  // An earlier release kept no count.
  rmSync(path("progress.json"));
  rmSync(log);
  await expectRefusal(/-wal file was lost/);
  writeFileSync(log, wholeLog);

  expect((await resume("--max-steps", "10")).stderr).toContain("max_steps");
  const older = readFileSync(file);
  expect((await resume("--max-steps", "12")).code).toBe(0);
  writeFileSync(file, readFileSync(file, "latin1").replaceAll("Green.", "Black."), "latin1");
  await expectRefusal(/does not match its checksum/);
  writeFileSync(file, older);
  rmSync(/delete (.*)\.\n/.exec(await expectRefusal(/an older copy/))[1]);
  await expectAnswerAfter(2);
}, 120_000);

test("a journal with a line altered, removed, repeated or moved is refused, and a torn one is not", async () => {
  const { path, expectRefusal, expectAnswerAfter } = await killed({ loop: "handwritten" });
  const file = path("journal.jsonl");
  const whole = readFileSync(file, "utf8");
  const lines = whole.split(/(?<=\n)/);
  for (const [harmed, cause] of [
    [lines.with(1, lines[1].replace("tea", "tee")), /line 2 does not match its checksum/],
    [lines.with(14, lines[14].replace(/,"sum":\d+/, "")), /line 15 does not match/],
    [lines.toSpliced(2, 1), /line 3 does not match/],
    [lines.toSpliced(2, 0, lines[2]), /line 4 does not match/],
    [lines.toSpliced(2, 2, lines[3], lines[2]), /line 3 does not match/],
    [lines.slice(0, -1), /holds 13 of the 14 lines.*an older copy/],
    [[], /it is empty/],
  ]) {
    writeFileSync(file, harmed.join(""));
    await expectRefusal(cause);
  }
  writeFileSync(file, whole.slice(0, -20));
  await expectAnswerAfter(5);
  await expectAnswerAfter(0);
}, 120_000);

test.skipIf(!DATABASE_URL)(
  "PostgreSQL with a row altered, removed, repeated or moved is refused",
  async () => {
    const { sql, expectRefusal, expectAnswerAfter } = await killed({
      loop: "langgraph",
      postgres: true,
    });
    const latest = "checkpoint_id = (SELECT max(checkpoint_id) FROM @checkpoints)";
    const each = (text) => TABLES.map((table) => text.replaceAll("%", table)).join(";");
    await sql(each("CREATE TABLE @kept_% AS TABLE @%"));
    for (const [harm, cause] of [
      [
        "UPDATE @checkpoint_blobs SET blob = convert_to(replace(convert_from(blob, 'UTF8'), 'Tea?', 'Tee?'), 'UTF8')",
        /value does not match its checksum/,
      ],
      [
        `UPDATE @checkpoints SET checkpoint = jsonb_set(checkpoint, '{versions_seen}', '{}')`,
        /checkpoint does not match its checksum/,
      ],
      [
        `UPDATE @checkpoint_blobs SET blob = (SELECT blob FROM @checkpoint_blobs WHERE channel = 'messages'
          ORDER BY length(blob) LIMIT 1) WHERE channel = 'messages'`,
        /altered or moved/,
      ],
      [
        `INSERT INTO @checkpoints (thread_id, checkpoint_id, checkpoint, metadata) SELECT thread_id, 'z',
          checkpoint, metadata FROM @checkpoints ORDER BY checkpoint_id LIMIT 1`,
        /in the row of another/,
      ],
      [`DELETE FROM @checkpoints WHERE ${latest}`, /holds \d+ of the \d+ rows/],
    ]) {
      await sql(harm);
      await expectRefusal(cause);
      await sql(each("TRUNCATE @%; INSERT INTO @% TABLE @kept_%"));
    }
    await expectAnswerAfter(5);
    await sql(each("TRUNCATE @%"));
    await sql(/run "(.*)"/.exec(await expectRefusal(/holds 0 of the/))[1]);
    await expectAnswerAfter(12);
  },
  120_000,
);

describe("a process that is stopped, loses its lease and is continued saves nothing", () => {
  for (const { loop, postgres } of [
    { loop: "handwritten" },
    { loop: "langgraph" },
    { loop: "langgraph-stock" },
    { loop: "langgraph", postgres: true },
  ]) {
    test.skipIf(postgres && !DATABASE_URL)(
      `${loop}${postgres ? " in PostgreSQL" : ""}`,
      async () => {
        const run = await atCallEight({ loop, postgres, elsewhere: true });
        run.first.child.kill("SIGSTOP");
        run.answer();
        if (postgres) {
          await run.sql(`SELECT pg_terminate_backend(pid, 5000) FROM pg_locks, @leases WHERE locktype = 'advisory'
          AND (classid::bigint << 32 | objid::bigint) = hashtextextended(rtrim('@', '.') || '/' || id, 0)`);
        } else {
          lutimesSync(run.path("lease-1"), 0, 0);
        }
        await run.expectAnswerAfter(5);
        const { stdout: steps } = await run.resume("--steps");
        const before = postgres || loop === "handwritten" ? await run.stored() : undefined;

        run.first.child.kill("SIGCONT");
        const { code, stderr } = await run.first.ended;
        expect(stderr).toMatch(/\nloop-bench: .*lost its lease.*\n$/);
        expect(stderr.match(/> search_evidence/g)).toHaveLength(7);
        expect([code, run.requests.length]).toEqual([1, 13]);
        // SQLite folds its log into the file when the last process closes it.
        if (before) expect(await run.stored()).toEqual(before);
        expect((await run.resume("--steps")).stdout).toBe(steps);
      },
      60_000,
    );
  }
});
