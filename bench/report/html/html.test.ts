import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { chromiumSkipReason, startChromium } from "../../../testing/chromium.ts";
import { ROOT, runCli, tempFolder } from "../../../testing/cli.ts";
import { entriesIn } from "../../cli/storing.ts";
import { Store } from "../../core/store.ts";
import { studyPage } from "../../study/page.ts";
import { loopColours } from "../charts.ts";
import { ownRun, turns } from "../user/fixtures/runs.ts";
import { comparisonPage, reportPage } from "./index.ts";

const MARKUP = `核 </title><script>window.ran = 1</script><img src="x.png"> ${"w".repeat(80)}`;
const published = await entriesIn(new Store(join(ROOT, "results")));
const MISSES = { avoidableMisses: 2, systemChangedMisses: 2, systemChangedLostTokens: 2400 };

function runOf(cpuMs) {
  return ownRun(
    [1, 10].flatMap((load) => [
      turns("mine", { cpuMs, p95Ms: 2000 }, load),
      turns(MARKUP, { cpuMs: 10, p95Ms: 2000 * load, ...MISSES }, load),
    ]),
  );
}

function folderOf(results) {
  const store = new Store(tempFolder());
  store.write(results);
  return store.folder;
}

test.each(published.map((results) => [results.suite, results]))(
  "the %s suite gives a page alone, and as a before and after",
  async (_, results) => {
    for (const page of [await studyPage([results]), await comparisonPage([results], [results])]) {
      expect(page).toContain("<h2>Verdict</h2>");
      expect(page.replace(/base64,[^"]*/g, "")).not.toMatch(/NaN|undefined|Infinity|\[object/);
    }
  },
);

test("the figures of the page are those of the results", async () => {
  const forAll = { input: 2, output: 10, cacheRead: 0.5 };
  const page = await reportPage([runOf(5)], { byModel: new Map(), forAll, currency: "USD" });
  expect(page).toContain("800 ms model + 10 ms own"); // Two calls a turn, of 400 ms and 5 ms.
  expect(page).toContain(">$9.00</td>"); // 1,000 times 1,000 × 2 + 4,000 × 0.5 + 500 × 10, per million.
  expect(page).toContain("2,400 tokens in 2 misses");
  expect(await reportPage([runOf(5)])).not.toMatch(/>\$\d/);
});

test("the page of the load suite gives each capacity, and draws no probe as a load", async () => {
  const load = published.find(({ suite }) => suite === "load");
  const page = await reportPage([load]);
  expect(page).toMatch(/One process of .*handwritten.* holds [\d,]+ \(/);
  const figures = page.slice(page.indexOf('id="latency"'), page.indexOf("Details and method</h2>"));
  const shown = ({ params }) => new RegExp(`>${params.concurrency} at once`).test(figures);
  const levels = load.rows.filter(
    ({ params }) => params.load === "closed" && params.concurrency < 40,
  );
  expect([shown({ params: { concurrency: 100 } }), levels.some(shown)]).toEqual([true, false]);
});

test("a loop has one colour in all charts of the page", async () => {
  const images = [...(await studyPage(published)).matchAll(/base64,([^"]*)/g)];
  expect(images.length).toBeGreaterThan(1);
  for (const [, image] of images) {
    const strokes = new Set(
      atob(image).match(/(?<=<path [^>]*stroke=")#\w+(?=" stroke-width="2)/g),
    );
    strokes.delete(loopColours()("langgraph-default")); // Only the chart of capacity has it.
    expect(strokes).toEqual(
      new Set(["handwritten", "langgraph", "langgraph-stock"].map(loopColours())),
    );
  }
});

test("--html replaces only its own page, and opens results of format 1", async () => {
  const [cwd, out] = [tempFolder(), join(ROOT, "bench/core/fixtures/format-1")];
  writeFileSync(join(cwd, "notes.html"), "mine");
  const codes = [];
  for (const file of ["page.html", "page.html", "notes.html"]) {
    codes.push((await runCli(["report", "--out", out, "--html", file], { cwd })).code);
  }
  expect([codes, readFileSync(join(cwd, "notes.html"), "utf8")]).toEqual([[0, 0, 2], "mine"]);
  expect(readFileSync(join(cwd, "page.html"), "utf8")).toContain("Latency against load");
});

test("in Chromium, each page fits a phone, asks for nothing, and works by keyboard", async ({
  skip,
}) => {
  const absent = chromiumSkipReason();
  skip(absent !== undefined, absent);
  const browser = await startChromium();
  onTestFinished(() => browser.close());
  const [before, after] = [folderOf(runOf(10)), folderOf(runOf(5))];
  const pages = [
    [["--out", after], `${MARKUP}: 2.0 times the CPU, the same tokens, and a p95 10.0 times`],
    [["--out", after, "--compare", before], "mine: 50% less CPU, the same tokens"],
    [["--out", join(ROOT, "results")], "hand-written loop"],
  ];
  for (const [flags, verdict] of pages) {
    const file = join(tempFolder(), "page.html");
    expect((await runCli(["report", ...flags, "--html", file])).code).toBe(0);
    const tab = await browser.newPage({ viewport: { width: 320, height: 640 } });
    const seen = [];
    tab.on("request", (request) => seen.push(request.url()));
    tab.on("console", (message) => seen.push(message.text()));
    await tab.goto(pathToFileURL(file).href);
    expect(await tab.locator("#verdict").innerText()).toContain(verdict);
    expect(await tab.locator("nav").innerText()).toMatch(/Latency.*time goes.*Tokens.*misses/s);

    // The last link leads to the details, the next stop is the first of them, and Enter opens it.
    const links = await tab.locator("nav a").count();
    const keys = [...Array(links).fill("Tab"), "Enter", "Tab", "Enter"];
    for (const key of keys) await tab.keyboard.press(key);
    expect(await tab.locator("#details details[open]").count()).toBe(1);

    await tab.locator("details").evaluateAll((all) => all.map((d) => d.setAttribute("open", "")));
    expect(await tab.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
    expect(await tab.locator('script, img:not([src^="data:"])').count()).toBe(0);
    expect(seen.filter((url) => !url.startsWith("data:"))).toEqual([pathToFileURL(file).href]);
  }
});
