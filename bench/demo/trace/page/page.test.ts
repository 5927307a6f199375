import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider, status } from "../../../../loops/conformance/mock-provider.ts";
import { chromiumSkipReason, startChromium } from "../../../../testing/chromium.ts";
import { runCli, tempFolder } from "../../../../testing/cli.ts";
import { readTrace } from "../format.ts";
import { matchSteps } from "./match.ts";
import { page } from "./page.ts";
import { sideOf } from "./side.ts";
import { KINDS, spansOf, timeIn } from "./spans.ts";

const FIXTURE = join(import.meta.dirname, "../fixtures/format-1.jsonl");
const MARKUP = `核电很贵 </title></bdi><script>window.ran = 1</script><img src="x.png"> &amp; ${"w".repeat(200)}`;

test.for([
  [
    "tools side by side count once",
    "1 step, 11 reply, 12 tool_call, 13 tool_call, 15 tool_result, 20 tool_result, 21 end",
    [10, 8, 0, 3],
  ],
  [
    "a failed attempt and its wait are a retry",
    "1 step, 5 retry, 30 reply, 32 end",
    [15, 0, 14, 3],
  ],
  ["a timeout ends a retry wait", "1 step, 5 retry, 8 end, 9 finish", [0, 0, 7, 2]],
  ["a timeout ends a tool", "0 step, 4 reply, 5 tool_call, 9 end, 11 finish", [4, 4, 0, 3]],
  ["a summary that fails ends at the compaction", "0 step, 4 compaction, 6 finish", [4, 0, 0, 2]],
  ["a stream that is cut off is model wait", "1 step, 7 delta", [6, 0, 0, 1]],
])("%s", ([, events, expected]) => {
  const lines = events.split(", ").map((event) => {
    const [atMs, type] = event.split(" ");
    return { atMs: Number(atMs), type, waitMs: 10, cause: "budget" };
  });
  const spans = spansOf(lines, 0, lines.at(-1).atMs);
  expect(Object.keys(KINDS).map((kind) => timeIn(spans, kind))).toEqual(expected);
});

test("a format-1 trace cut off anywhere keeps its time, and parts from the whole one", async () => {
  const { header, lines } = readTrace(FIXTURE);
  const whole = await sideOf({ header, lines }, "A", "whole");
  expect(page([whole])).not.toContain("cut off");
  expect(page([whole, whole])).toContain("The runs agree");
  const answeredAt = lines.findLastIndex(({ type }) => type === "reply");
  for (let kept = 0; kept < lines.length; kept++) {
    if (lines[kept]?.type === "delta" && lines[kept - 2]?.type === "delta") continue;
    const cut = await sideOf({ header, lines: lines.slice(0, kept) }, "B", "cut");
    expect(timeIn(cut.spans)).toBeCloseTo(lines[kept - 1]?.atMs ?? 0);
    expect(page([cut])).toContain("The trace is cut off");
    expect(page([cut, whole]).includes("first differ")).toBe(kept <= answeredAt);
  }
});

test("a run that only one trace has keeps its place", () => {
  const side = (...runs) => ({ steps: runs.map((run) => ({ run, lines: [] })) });
  const rows = matchSteps([side("a", "c"), side("a", "a", "b", "c", "d")]);
  expect(rows.map(({ run, difference }) => run + (difference ? "!" : "")).join(" ")).toBe(
    "a a! b! c d!",
  );
});

test("only an earlier page is written over", async () => {
  const cwd = tempFolder();
  const trace = readFileSync(FIXTURE, "utf8");
  writeFileSync(join(cwd, "a.jsonl"), trace);
  symlinkSync("a.jsonl", join(cwd, "link.html"));
  writeFileSync(join(cwd, "old.html"), page([await sideOf(readTrace(FIXTURE), "A", "earlier")]));
  const [own, linked, three, again] = await Promise.all(
    [["a.jsonl"], ["link.html"], ["new.html", FIXTURE, FIXTURE], ["old.html"]].map((args) =>
      runCli(["replay", "a.jsonl", "--html", ...args], { cwd }),
    ),
  );
  for (const refused of [own, linked]) {
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("is not a page") });
  }
  expect(three).toMatchObject({ code: 2, stderr: expect.stringContaining("one trace or two") });
  expect(readFileSync(join(cwd, "a.jsonl"), "utf8")).toBe(trace);
  expect(again.code).toBe(0);
  expect(readFileSync(join(cwd, "old.html"), "utf8")).toContain("a.jsonl");
});

test("in Chromium, a debate beside one that failed", async ({ skip }) => {
  const absent = chromiumSkipReason();
  skip(absent !== undefined, absent);
  const browser = await startChromium();
  onTestFinished(() => browser.close());

  const cwd = tempFolder();
  const search = reply({ calls: [{ name: "search_evidence", args: { query: MARKUP } }] });
  const ballot = (winner) => reply({ text: JSON.stringify({ reason: MARKUP, winner }) });
  const scripts = {
    a: [
      ...Array(8)
        .fill([search, reply({ text: MARKUP })])
        .flat(),
      ballot("B"),
      ballot("A"),
    ],
    b: [
      status(503, MARKUP, { "retry-after-ms": "50" }),
      search,
      reply({ text: "No.", usage: null }),
      status(401, MARKUP),
    ],
  };
  const [judged] = await Promise.all(
    Object.entries(scripts).map(async ([name, script]) => {
      const mock = await startMockProvider(script);
      onTestFinished(() => mock.close());
      return runCli(["debate", MARKUP, "--base-url", mock.baseUrl, "--trace", name], { cwd });
    }),
  );
  await runCli(["replay", "a", "b", "--html", "out/page.html"], { cwd });

  const tab = await browser.newPage({ viewport: { width: 320, height: 640 } });
  const seen = [];
  tab.on("request", (request) => seen.push(request.url()));
  tab.on("console", (message) => seen.push(message.text())); // What the policy blocks shows here.
  const url = pathToFileURL(join(cwd, "out/page.html")).href;
  await tab.goto(url);

  const [a, b] = await tab.locator(".about").allInnerTexts();
  expect(judged.stdout).toContain("Verdict: the case against the motion wins");
  expect(a).toContain("Verdict: the case against the motion wins");
  expect(b).toContain("Stopped with “error”");
  const cells = (name) =>
    tab.locator("#timeline tr", { hasText: name }).locator("td").allTextContents();
  expect(await cells("Input tokens")).toEqual(["1,800", "100in 1 of 2 replies"]);
  expect(await cells("Read from cache")).toEqual(["not reported", "not reported"]);

  // The keyboard alone: past the three links to sections, to the first difference, and into it.
  const speech = tab.locator("#step-1-2 .entry .said").first();
  expect(await speech.isVisible()).toBe(false);
  for (const key of ["Tab", "Tab", "Tab", "Tab", "Enter", "Tab", "Enter"])
    await tab.keyboard.press(key);
  expect(await speech.isVisible()).toBe(true);
  expect(await speech.innerText()).toBe(MARKUP);

  await tab.locator("details").evaluateAll((all) => all.map((one) => one.setAttribute("open", "")));
  expect(await tab.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  expect(await tab.locator("script, img").count()).toBe(0);
  expect(await tab.evaluate(() => window.ran)).toBeUndefined();

  await tab.setViewportSize({ width: 1200, height: 800 });
  const widths = (selector) =>
    tab
      .locator(selector)
      .evaluateAll((bars) =>
        bars.map((bar) => [...bar.children].reduce((sum, rect) => sum + rect.getBBox().width, 0)),
      );
  const traces = ["a", "b"].map((name) => readTrace(join(cwd, name)).lines);
  const wall = traces.map((lines) => lines.at(-1).atMs);
  const first = traces.map((lines) => lines.find(({ step }) => step === 2).atMs);
  for (const [selector, ms] of [
    [".whole .bar", wall],
    ["#step-1-1 .bar", first],
  ]) {
    const pixels = await widths(selector);
    expect(pixels[0] / ms[0] / (pixels[1] / ms[1])).toBeCloseTo(1, 2);
  }
  expect(await tab.locator(".whole .bar .retry").count()).toBe(1);

  const ground = () => tab.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await ground();
  await tab.emulateMedia({ colorScheme: "dark" });
  expect(await ground()).not.toBe(light);
  expect(seen).toEqual([url]);

  // Were an escape ever missed, the policy would still keep a script from running.
  await expect(tab.addScriptTag({ content: "window.ran = 1" })).rejects.toThrow(
    /Content Security Policy/,
  );
});
