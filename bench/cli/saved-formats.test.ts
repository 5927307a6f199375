// A saved run of each released format. In each, one call has run and a second waits for approval.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider } from "../../loops/conformance/mock-provider.ts";
import { queryOnce } from "../../shared/state/postgres.ts";
import { runCli, startCli, tempFolder } from "../../testing/cli.ts";
import { DATABASE_URL, notePostgres, tempDatabase } from "../../testing/postgres.ts";

notePostgres("saved runs of each format");

for (const { format, store, id } of [
  { format: 1, store: "a journal", id: "run-7919357eb9" },
  { format: 1, store: "SQLite", id: "run-0ca5d83269" },
  { format: 1, store: "stock LangGraph's SQLite", id: "run-f3a0bf7111" },
  { format: 1, store: "PostgreSQL", id: "run-3bb53bd192" },
  { format: 2, store: "a journal", id: "run-eb357c8598" },
  { format: 2, store: "SQLite", id: "run-e441ecb945" },
  { format: 2, store: "PostgreSQL", id: "run-101db2a108" },
]) {
  const fixture = join(import.meta.dirname, `fixtures/state-format-${format}`, id);
  const postgres = existsSync(`${fixture}.sql`);
  test.skipIf(postgres && !DATABASE_URL)(
    `${store} of format ${format} resumes, is killed, and resumes again`,
    async () => {
      const dir = tempFolder();
      const database = postgres && tempDatabase();
      if (database) {
        const dump = readFileSync(`${fixture}.sql`, "utf8");
        await queryOnce(database, dump.replaceAll(/\bfixture\b/g, database.schema));
      } else {
        cpSync(fixture, join(dir, id), { recursive: true });
      }
      const { baseUrl, requests, close } = await startMockProvider([
        () => victim.child.kill("SIGKILL"),
        reply({ text: "Dear." }),
      ]);
      onTestFinished(close);
      const env = database ? { DATABASE_SCHEMA: database.schema } : { DATABASE_URL: "" };
      const resume = ["resume", id, "--state", dir, "--base-url", baseUrl];
      const victim = startCli([...resume, "--approve"], { env });
      expect((await victim.ended).code).toBeNull();

      const { code, stdout, stderr } = await runCli(resume, { env });
      expect([code, stdout]).toEqual([0, "Dear.\n"]);
      expect(stderr).not.toContain("> search_evidence");
      expect(requests).toHaveLength(2);
      expect(requests[1].body).toEqual(requests[0].body);
      expect(requests[1].body.messages.at(-1).content).toContain("nuclear-power.md");
    },
  );
}
