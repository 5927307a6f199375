// Saved runs as a user meets them: each command is a process of its own.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider } from "../../loops/conformance/mock-provider.ts";
import { runCli, startCli, tempFolder } from "../../testing/cli.ts";
import { DATABASE_URL, notePostgres, tempDatabase } from "../../testing/postgres.ts";

notePostgres("the resume command");

const SEARCH = reply({ calls: [{ name: "search_evidence", args: { query: "tea" } }] });
const ANSWER = reply({ text: "Green." });
const STORES = [
  { name: "the journal", loop: "handwritten" },
  { name: "SQLite", loop: "langgraph" },
  { name: "PostgreSQL", loop: "langgraph", postgres: true },
];

async function provider(...script) {
  const mock = await startMockProvider(script);
  onTestFinished(() => mock.close());
  return mock;
}

for (const { name, loop, postgres } of STORES) {
  test.skipIf(postgres && !DATABASE_URL)(
    `${name}: of two approvals one goes ahead, and a resume outlives its kill -9`,
    async () => {
      const asked = Promise.withResolvers();
      const { baseUrl, requests } = await provider(SEARCH, () => asked.resolve(), ANSWER);
      const cwd = tempFolder();
      mkdirSync(join(cwd, "notes"));
      writeFileSync(join(cwd, "notes/tea.txt"), "Green tea won every tasting.");
      // The password is a word that every checkpoint holds. The address's own takes precedence.
      const env = postgres
        ? {
            DATABASE_SCHEMA: tempDatabase().schema,
            PGPASSWORD: process.env.PGPASSWORD ?? "langchain",
          }
        : { DATABASE_URL: "" };
      const first = await runCli(
        [
          "ask",
          "Tea?",
          "--loop",
          loop,
          "--base-url",
          baseUrl,
          "--corpus",
          "notes",
          "--stream",
        ].concat(["--state", "state", "--needs-approval", "search_evidence", "--json"]),
        { cwd, env },
      );
      const { id, ...paused } = JSON.parse(first.stdout);
      expect(paused).toMatchObject({ stop: "paused", toolCalls: 0, pending: [{ id: "c2-0" }] });
      expect(first.code).toBe(1);
      expect(first.stderr).toContain(
        `resume ${id}${postgres ? "" : " --state state"} --call c2-0 --approve`,
      );

      // From another folder, which in the case of PostgreSQL knows nothing of the first.
      const resume = ["resume", id, ...(postgres ? [] : ["--state", join(cwd, "state")])];
      const rivals = [1, 2].map(() => startCli([...resume, "--approve"], { env }));
      const loser = await Promise.race(rivals.map(({ ended }) => ended));
      expect(loser).toMatchObject({ code: 1, stderr: expect.stringMatching(/another process/) });
      await asked.promise;
      for (const { child } of rivals) child.kill("SIGKILL");
      const killed = await Promise.all(rivals.map(({ ended }) => ended));

      const last = await runCli(resume, { env });
      expect(last).toMatchObject({ code: 0, stdout: "Green.\n" });
      const said = [first, ...killed, last].map(({ stderr }) => stderr).join("");
      expect(said.match(/> search_evidence/g)).toHaveLength(1);
      expect(requests).toHaveLength(3);
      expect(requests[2].body).toEqual(requests[1].body);
      expect(requests[2].body.stream).toBe(true);
      expect(requests[2].body.messages.at(-1).content).toContain("Green tea won");
    },
  );
}

test("a killed debate ends as an unbroken one does, and stores no key", async () => {
  const key = "sk-not-for-the-disk";
  let victim: ReturnType<typeof startCli> | undefined;
  const { baseUrl, requests } = await provider((response, request) => {
    if (victim && requests.length === 6) return victim.child.kill("SIGKILL");
    const { messages, tools } = request.body;
    const text = `I have read ${messages.length} messages. ${key}`;
    return (tools && messages.at(-1).role === "user" ? SEARCH : reply({ text }))(response, request);
  });
  const options = { cwd: tempFolder(), env: { LLM_API_KEY: key } };
  const debate = ["debate", "Tea is best", "--base-url", baseUrl, "--json"];
  victim = startCli([...debate, "--state", "state"], options);
  const [id] = /run-\w+/.exec((await victim.ended).stderr);
  const resumed = await runCli(["resume", id, "--state", "state", "--json"], options);
  expect(resumed.stderr).toBe("");
  const broken = requests.length;
  const whole = await runCli(debate, options);

  const { modelMs, ...expected } = JSON.parse(whole.stdout);
  const result = JSON.parse(resumed.stdout.replaceAll("(key)", "[key]"));
  expect(result).toMatchObject({ ...expected, stop: "answer", id });
  expect(broken).toBe(requests.length - broken + 1);
  expect(requests[6].headers.authorization).toBe(`Bearer ${key}`);
  for (const file of ["record.json", "journal.jsonl"]) {
    expect(readFileSync(join(options.cwd, "state", id, file), "utf8")).not.toContain(key);
  }
});

test("a database that cannot be reached is a clear error, without its password", async () => {
  const closed = await startMockProvider([]);
  await closed.close();
  const env = { DATABASE_URL: `postgres://me:s3cret-pass@${new URL(closed.baseUrl).host}/db` };
  const { code, stderr } = await runCli(["resume", "run-1"], { env });
  expect(code).toBe(1);
  expect(stderr).toMatch(/^loop-bench: the database .* cannot be used \(.*ECONNREFUSED.*\n$/);
  expect(stderr).not.toContain("s3cret-pass");
});
