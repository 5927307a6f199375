import { expect, test } from "vitest";
import { project, runOf, SERVICE } from "../../../testing/agents.ts";
import { runCli, startCli } from "../../../testing/cli.ts";

const helper = "setInterval(() => {}, 1000)";

test.each([
  [{ trouble: "crashes", after: 3 }, /exited with code 1 during the run.*The database is gone/s],
  [{ trouble: "hangs", after: 3 }, /hangs: it ended no turn for 6 s.*Listening/s],
  [{ trouble: "floods" }, /floods its output.*Again/s],
  [{ noPort: true }, /never opened its port.*listen on the port in PORT.*is starting/s],
  [{ trouble: "apologises" }, /never called the gateway.*OPENAI_BASE_URL/s],
  [{ trouble: "apologises", after: 3 }, /5 conversations failed.*made no model call/s],
  [{ trouble: "refuses" }, /answered 422 \(No such field/],
])("an agent with %j is named, and the other results are kept", async (quirks, message) => {
  const { cwd, results, survivors } = project({ ...quirks, helper });
  const env = { LOOP_BENCH_HANG_SEC: /hangs|noPort/.test(JSON.stringify(quirks)) ? "6" : "" };
  const { code, stderr } = await runCli(runOf("handwritten,./agent.json"), { cwd, env });
  expect(code).toBe(1);
  expect(stderr).toMatch(message);
  expect(results().problem).toMatch(/left out 1 of 2|5 conversations failed/);
  expect(JSON.stringify(results())).not.toMatch(/is starting|No such field|Listening/);
  expect(results().rows[0]).toMatchObject({ loop: "handwritten", metrics: { failures: 0 } });
  expect(survivors()).toEqual([]);
});

test.each([
  [
    { ...SERVICE, start: "no-such-program" },
    /exited with code 127 before its port opened.*not found/s,
  ],
  [{ ...SERVICE, start: ".venv/bin/serve", install: "uv sync" }, /run its "install" in its folder/],
  [
    { format: 1, command: ["no-such-program", `\${MESSAGE}`] },
    /could not be started: no-such-program/,
  ],
  [
    { format: 1, command: ["node", "-e", "throw 'Bad.'", `\${MESSAGE}`] },
    /exited with code 1.*Bad\./s,
  ],
])("%j fails its first turn", async (file, message) => {
  const { code, stderr } = await runCli(runOf("./agent.json"), project({}, file));
  expect(code).toBe(1);
  expect(stderr).toMatch(message);
});

test("other tools and an ignored SIGTERM are reported, and the figures are kept", async () => {
  const { cwd, results, survivors } = project({
    ignoresSigterm: true,
    lacksTool: true,
    moreTools: 1,
  });
  const { code, stderr } = await runCli(runOf("./agent.json"), { cwd });
  expect(stderr).toMatch(/ignored SIGTERM.*I will not stop/s);
  expect(stderr).toMatch(/differ from the recording's.*calls find_order/);
  expect([code, results().rows.length, survivors()]).toEqual([0, 1, []]);
});

test.each(["SIGINT", "SIGKILL"])("no process outlives a run that gets %s", async (signal) => {
  const { cwd, notes, survivors } = project({ trouble: "hangs", ignoresSigterm: true, helper });
  const cli = startCli(runOf("./agent.json"), { cwd });
  await expect.poll(() => notes().length, { timeout: 60_000 }).toBe(2);
  cli.child.kill(signal);
  await cli.ended;
  if (signal === "SIGINT") expect(survivors()).toEqual([]);
  await expect.poll(survivors, { timeout: 20_000 }).toEqual([]);
});
