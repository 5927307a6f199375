// The fixtures were saved by format 1. In each, one call has run and a second waits for approval.
import { execFile } from "node:child_process";
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider } from "../../loops/conformance/mock-provider.ts";
import { ROOT, runCli, tempFolder } from "../../testing/cli.ts";

const JOURNAL = { id: "run-7919357eb9", file: "journal.jsonl" };
const SQLITE = { id: "run-0ca5d83269", file: "checkpoints.sqlite" };
const RECORD = { ...JOURNAL, file: "record.json" };

async function copyOf({ id, file }) {
  const dir = tempFolder();
  cpSync(join(import.meta.dirname, "fixtures/state-format-1"), dir, { recursive: true });
  const { baseUrl, requests, close } = await startMockProvider([reply({ text: "Dear." })]);
  onTestFinished(close);
  const args = ["--state", dir, "--base-url", baseUrl, "--json"];
  const resume = (...more) => runCli(["resume", ...more, ...args], { env: { DATABASE_URL: "" } });
  const files = () =>
    readdirSync(join(dir, id)).map((name) => [name, readFileSync(join(dir, id, name), "latin1")]);
  const observations = () =>
    requests.at(-1).body.messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
  return { path: join(dir, id, file), args, resume, requests, files, observations };
}

test.each([JOURNAL, SQLITE])("$file of format 1 resumes, after a full disk", async (fixture) => {
  const { args, resume, requests, observations } = await copyOf(fixture);
  // Room for the record, and none for a step.
  const limited = [
    'ulimit -f 1; exec "$@"',
    "-",
    process.execPath,
    join(ROOT, "bench/cli/main.ts"),
  ];
  const full = await promisify(execFile)(
    "bash",
    ["-c", ...limited, "resume", fixture.id, "--reject", ...args],
    { cwd: tempFolder() },
  ).catch((error) => error);
  expect(full.code).toBe(1);
  expect(full.stderr).toMatch(new RegExp(`^loop-bench: .*${fixture.file} cannot be used.*\n$`));
  expect(requests).toHaveLength(0);

  const { code, stdout } = await resume(fixture.id, "--approve");
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ text: "Dear.", modelCalls: 3, usage: { input: 300 } });
  expect(observations()).toEqual([
    expect.stringContaining("No passage matches"),
    expect.stringContaining("nuclear-power.md"),
  ]);
});

test("a torn last line loses nothing before it, and a verdict reaches only the call it names", async () => {
  const { path, resume, observations } = await copyOf(JOURNAL);
  appendFileSync(path, '{"atMs":1,"run":"ask","type":"verd');
  expect(await resume(JOURNAL.id, "--approve", "--call", "c2-0")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/--approve did nothing.*"paused"/s),
  });
  expect((await resume(JOURNAL.id, "--reject", "--call", "c4-0")).code).toBe(0);
  expect(observations()[1]).toMatch(/a person rejected it/);
  const { steps } = JSON.parse((await resume(JOURNAL.id, "--steps")).stdout);
  expect(steps.map(({ step, added }) => `${step} ${added[0].role}`).join()).toBe(
    "1 assistant,2 tool,3 assistant,4 tool,5 assistant",
  );
});

test("a fork goes on from an earlier step under a new id, and leaves its source alone", async () => {
  const { resume, files, observations } = await copyOf(SQLITE);
  const before = files();
  const forked = JSON.parse((await resume(SQLITE.id, "--fork", "2")).stdout);
  expect(forked).toMatchObject({ stop: "answer", modelCalls: 2 });
  expect(forked.id).not.toBe(SQLITE.id);
  expect(observations()).toHaveLength(1);
  expect(files()).toEqual(before);
});

const newer = (text) => text.replace('"format":1', '"format":9');
const half = (text) => text.slice(0, text.length / 2);
const USER_VERSION_AT = 63;

test.each([
  { ...RECORD, harm: newer, error: /has format 9.*Upgrade/ },
  { ...RECORD, harm: half, error: /record .* not JSON/ },
  { ...JOURNAL, harm: newer, error: /has format 9.*Upgrade/ },
  { ...JOURNAL, harm: (text) => text.replace("verdict", "?"), error: /damaged \(line 4/ },
  { ...SQLITE, harm: half, error: /checkpoints.sqlite is damaged/ },
  {
    ...SQLITE,
    harm: (text) => `${text.slice(0, USER_VERSION_AT)}\x09${text.slice(USER_VERSION_AT + 1)}`,
    error: /has format 9.*Upgrade/,
  },
  // Found only once the run has begun, when the new --base-url has been stored.
  { ...SQLITE, harm: (text) => text.replaceAll('"lc":1', '"lc"?1'), error: /is damaged/ },
  { ...JOURNAL, args: ["run-unknown"], error: /there is no run run-unknown/ },
  { ...JOURNAL, args: [`x/../${JOURNAL.id}`], error: /no run's id/ },
  { ...JOURNAL, args: [JOURNAL.id, "--fork", "1"], error: /not supported by the journal/ },
])("$file stays as it was after the error $error", async ({ harm, error, args, ...fixture }) => {
  const { path, resume, requests, files } = await copyOf(fixture);
  if (harm) writeFileSync(path, harm(readFileSync(path, "latin1")), "latin1");
  const before = files();
  const { code, stderr } = await resume(...(args ?? [fixture.id, "--approve"]));
  expect(stderr).toMatch(error);
  expect(stderr).toMatch(/^loop-bench: .*\n$/);
  expect([code, requests.length]).toEqual([2, 0]);
  expect(files()).toEqual(before);
});
