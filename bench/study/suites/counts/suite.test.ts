import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runSuite } from "../../../../api/suite.ts";
import { runCli, tempFolder } from "../../../../testing/cli.ts";
import { DATA, jsonLines, NO_DATA, user } from "../../../../testing/traffic.ts";
import { total } from "../../../core/rows.ts";
import { withHistories } from "./history.ts";
import { countsSuite } from "./index.ts";

/** It has 1,993 tokens, and the request 2,000. */
const TEXT = `${"secret\n".repeat(996)}secret`;
const exchange = (call, usage, fields = {}) => ({
  cassette: "/home/someone/tests/one.yaml",
  call,
  api: "chat",
  request: { model: "gpt-4o-2024-08-06", messages: [user(TEXT)] },
  usage,
  ...fields,
});

function fileOf(content) {
  const folder = join(tempFolder(), "shop");
  mkdirSync(folder);
  writeFileSync(join(folder, "calls.jsonl"), content);
  return join(folder, "calls.jsonl");
}

test("it shows each disagreement, and stores no text and no path", async () => {
  const orphan = { model: "m", messages: [{ role: "tool", tool_call_id: "secret", content: "" }] };
  const file = fileOf(
    jsonLines([
      exchange(1, { input: 2500, cacheRead: 1920 }, { response: { created: 60 } }),
      exchange(0, { input: 2000, cacheRead: 0 }, { response: { created: 1 } }),
      exchange(2, { input: 2500, cacheRead: 0 }, { response: { created: 120 } }),
      exchange(3, { input: 2500, cacheRead: 0 }, { response: 'data: {"created":9000}' }),
      exchange(4, null, { status: 429 }),
      exchange(0, { input: 9 }, { cassette: "two", request: orphan }),
    ]),
  );
  const out = tempFolder();
  const { code, stdout, stderr } = await runCli(["run", "--exchanges", file, "--out", out]);
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/shop +gpt-4o +4 +0 +8,000 +9,500 +-15.8% +-20.0% +2\/3/);
  expect(stdout).toMatch(/tests\/one.yaml +2 +1,920 +0/);
  expect(stdout).toContain("refused: 400 invalid_tool_results");
  expect(stdout).toContain("Left out: 1 call");
  for (const name of ["counts.json", "REPORT.md"]) {
    expect(readFileSync(join(out, name), "utf8")).not.toMatch(/secret|someone|\/tmp\/|Data:/);
  }
});

test("an input that cannot hold its cached tokens is counted with them", async () => {
  const exchanges = fileOf(jsonLines([exchange(0, { input: 80, cacheRead: 1920 })]));
  const { rows } = await runSuite("counts", { exchanges });
  expect(rows[0].metrics.reportedInputTokens).toBe(2000);
});

test("the credit is the one that was given", async () => {
  const exchanges = fileOf(jsonLines([exchange(0, { input: 2000 })]));
  const results = await runSuite("counts", { exchanges, credit: "Our shop" });
  expect(countsSuite.section(results).setting).toContain("Data: Our shop.");
});

test.each([
  ["{", /line 1 of .* is no exchange: it is not JSON\. Give one call a line/],
  [jsonLines([exchange(0, {}), exchange(1, {}, { api: "soap" })]), /line 2 of .*api/],
  [jsonLines([exchange(0, null)]), /holds no call with status 200/],
])("a bad file is refused: %#", async (content, message) => {
  await expect(runSuite("counts", { exchanges: fileOf(content) })).rejects.toThrow(message);
});

test("it needs its data, and only then is a part of all suites", async () => {
  await expect(runSuite("counts")).rejects.toThrow("--exchanges");
  const leftOut = [{}, { exchanges: "calls" }].map((options) => countsSuite.leftOut(options));
  expect(leftOut).toEqual(["it needs --exchanges", undefined]);
});

test("what the provider stored is sent in place of its id", () => {
  const reply = { id: "msg_1", role: "assistant", content: "Hello." };
  const response = `data: ${JSON.stringify({ response: { id: "resp_1", output: [reply] } })}\n\n`;
  const [, chained, referring] = withHistories([
    { api: "responses", request: { input: "Hi." }, response },
    { api: "responses", request: { input: "Go on.", previous_response_id: "resp_1" } },
    { api: "responses", request: { input: [{ type: "item_reference", id: "msg_1" }] } },
  ]);
  expect(chained.request).toEqual({ input: [user("Hi."), reply, user("Go on.")] });
  expect(referring.request).toEqual({ input: [reply] });
});

test("the simulator agrees with real providers' counts", async ({ skip }) => {
  skip(!DATA, NO_DATA);
  const results = await runSuite("counts", { exchanges: join(DATA, "exchanges") });
  const groups = results.rows.filter(({ params }) => params.cassette === undefined);
  expect([total(groups, "calls"), total(groups, "refusedCalls")]).toEqual([151, 0]);
  for (const { metrics } of groups) {
    expect(
      Math.abs(metrics.simulatorInputTokens / metrics.reportedInputTokens - 1),
    ).toBeLessThanOrEqual(0.1);
  }
  expect(total(groups, "agreeingCalls") / total(groups, "laterCalls")).toBeGreaterThanOrEqual(0.95);
}, 60_000);
