import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { chromiumSkipReason, startChromium } from "../../../../testing/chromium.ts";
import { ROOT, runCli, tempFolder } from "../../../../testing/cli.ts";
import { readRecording } from "../../../traffic/recording.ts";
import { conversationIn } from "./recorded.ts";
import { recordingPage } from "./recording-page.ts";

const BOOKSHOP = join(ROOT, "examples/bookshop.jsonl");
const DEBATES = join(ROOT, "bench/traffic/fixtures/runs-format-2.jsonl");
const MARKUP = `核电 </title></bdi><script>window.ran = 1</script><img src="x.png"> &amp; ${"w".repeat(200)}`;

function pageOf(path, number) {
  const recording = readRecording(path);
  return recordingPage(recording, number, conversationIn(recording, number));
}

function written(lines) {
  const path = join(tempFolder(), "r.jsonl");
  const header = { format: 2, kind: "recording", date: "", credit: MARKUP };
  writeFileSync(path, [header, ...lines].map((line) => `${JSON.stringify(line)}\n`).join(""));
  return path;
}

test("every message of a conversation is shown in order, and no time is made up", async () => {
  const recording = readRecording(BOOKSHOP);
  for (const [
    at,
    {
      threads: [{ messages }],
    },
  ] of recording.conversations.entries()) {
    const shown = conversationIn(recording, at + 1)
      .steps.flatMap(({ entries }) => entries)
      .filter(({ label }) => !/System|Tool call/.test(label));
    expect(shown.map(({ text }) => text)).toEqual(messages.flatMap(({ text }) => text || []));
  }
  expect((await pageOf(BOOKSHOP, 1)).split("<body>")[1]).not.toMatch(/\d\u00a0m?s|overhead|<rect/);
});

test("a recorded debate has its own motion, times and tokens", async () => {
  const replies = readFileSync(DEBATES, "utf8")
    .split("\n")
    .filter((line) => line.includes('"l2s1r2c1-1/'))
    .map((line) => JSON.parse(line).reply);
  const total = (of) => replies.reduce((sum, reply) => sum + of(reply), 0).toLocaleString("en");
  const page = await pageOf(DEBATES, 3);
  expect(await pageOf(DEBATES, 1)).toMatch(/id="transcript".*I will speak as if I were arguing/s);
  expect(page).toContain("<title>City centres should be closed");
  expect(page).toContain(`<td>${total(({ pace }) => pace.totalMs)}`);
  expect(page).toContain(`<td>${total(({ usage }) => usage.input)}</td>`);
});

test("a run's plain response is read, after the attempt that failed", async () => {
  const usage = { input: 7, output: 2, cacheRead: null, cacheWrite: null };
  const text = JSON.stringify({ choices: [{ message: { content: "Done." } }] });
  const attempt = { type: "reply", conversation: "r-1/task", call: 1, headers: {}, usage };
  const path = written([
    { ...attempt, status: 503, writes: [] },
    { ...attempt, status: 200, writes: [{ atMs: 40, text }] },
    { type: "run", id: "r-1", number: 0, workload: "task.js" },
  ]);
  expect(await pageOf(path, 1)).toMatch(/40\.0\u00a0ms.*Attempt 1 failed.*503.*Done\./s);
});

test("a wrong choice says what there is to choose", async () => {
  const trace = join(import.meta.dirname, "../fixtures/format-1.jsonl");
  const mistakes = [
    [[DEBATES, "--html", "p.html", "--conversation", "5"], /holds 4 conversations.*from 1 to 4/],
    [[DEBATES], /is a recording.*--html/],
    [[DEBATES, trace, "--html", "p.html"], /is a recording.*alone/],
    [[trace, "--html", "p.html", "--conversation", "1"], /--conversation is for a recording/],
  ];
  for (const [args, error] of mistakes) {
    const ended = await runCli(["replay", ...args]);
    expect(ended).toMatchObject({ code: 2, stderr: expect.stringMatching(error) });
  }
});

test("in Chromium, a conversation with markup in it and one timed reply", async ({ skip }) => {
  const absent = chromiumSkipReason();
  skip(absent !== undefined, absent);
  const browser = await startChromium();
  onTestFinished(() => browser.close());

  const said = (toolCalls) => ({ role: "assistant", text: 0, toolCalls });
  const step = (role, reply) => ({
    type: "messages",
    conversation: 0,
    messages: [{ role, text: 0 }],
    call: reply && { setup: 1, model: MARKUP, reply },
  });
  const path = written([
    { type: "text", id: 0, text: MARKUP },
    { type: "setup", id: 1, system: 0, tools: [] },
    step("user", { message: said([{ id: "c", name: MARKUP, arguments: 0 }]), reasoning: 0 }),
    step("tool", { message: said([]), pace: { totalMs: 250 } }),
    step("user"),
  ]);
  const cwd = tempFolder();
  const { stdout } = await runCli(["replay", path, "--html", "page.html"], { cwd });
  expect(stdout).toContain("conversation 1 of 1");

  const tab = await browser.newPage({ viewport: { width: 320, height: 640 } });
  const seen = [];
  tab.on("request", (request) => seen.push(request.url()));
  tab.on("console", (message) => seen.push(message.text()));
  const url = pathToFileURL(join(cwd, "page.html")).href;
  await tab.goto(url);
  expect(await tab.locator("#figures tbody td").first().textContent()).toBe(
    "250.0\u00a0msin 1 of 2 replies",
  );
  expect(await tab.locator("#steps h3").allInnerTexts()).toEqual(["Turn 1", "Turn 2"]);

  const result = tab.locator("#step-1-1 .entry .said").last();
  expect(await result.isVisible()).toBe(false);
  for (const key of ["Tab", "Tab", "Tab", "Tab", "Enter"]) await tab.keyboard.press(key);
  expect([await result.isVisible(), await result.innerText()]).toEqual([true, MARKUP]);

  await tab.locator("details").evaluateAll((all) => all.map((one) => one.setAttribute("open", "")));
  expect(await tab.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  expect([await tab.locator("script, img").count(), seen]).toEqual([0, [url]]);
});
