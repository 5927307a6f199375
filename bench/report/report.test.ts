import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "../../testing/cli.ts";
import { markdownCode, markdownText } from "../core/markdown.ts";
import { Store } from "../core/store.ts";
import { SUITE_NAMES, SUITES } from "../suites/index.ts";
import { withHeadline } from "./answer/index.ts";
import { chartFile, chartsOf } from "./charts/index.ts";
import { svgOf } from "./charts/svg.ts";
import { sectionBlocks } from "./layout.ts";
import { rebuildReport, renderReport, suiteSummary } from "./report.ts";

const GUEST = "./<img src=x>|*我*.ts";
const published = () => new Store(join(ROOT, "results")).read(SUITE_NAMES);
const committed = (path) => readFileSync(join(ROOT, path), "utf8");
const sectionOf = (results) => sectionBlocks(SUITES[results.suite].section(results)).join("\n");
const FIXTURES = join(ROOT, "bench/core/fixtures/format-1");
const fixture = () => new Store(FIXTURES).read(["debate"])[0];

/** The fixture, with these p95s in the rounds of every row of each loop. */
function withP95s(byLoop) {
  const results = fixture();
  for (const row of results.rows) {
    row.rounds = byLoop[row.loop].map((p95Ms) => ({ metrics: { p95Ms }, samplesMs: [] }));
  }
  return sectionOf(results);
}

test("REPORT.md, its charts and the README's figures are what the published results give", async () => {
  const stored = published();
  expect(renderReport(stored, "results/")).toBe(committed("REPORT.md"));
  expect(withHeadline(committed("README.md"), stored)).toBe(committed("README.md"));
  for (const [name, chart] of chartsOf(stored)) {
    expect(await svgOf(chart)).toBe(committed(`results/${chartFile(name)}`));
  }
});

test.each(published().map((results) => [results.suite, results]))(
  "the %s section copes with missing loops and a guest's name",
  (_, results) => {
    const without = (loop) => ({
      ...results,
      rows: results.rows.filter((row) => row.loop !== loop),
    });
    const renamed = JSON.parse(
      JSON.stringify(results).replaceAll('"langgraph"', JSON.stringify(GUEST)),
    );
    const alone = {
      ...renamed,
      parity: [],
      rows: renamed.rows.filter(({ loop }) => loop === GUEST),
    };
    for (const variant of [without("handwritten"), without("langgraph"), renamed, alone]) {
      const outsideCode = renderReport([variant]).replace(/`[^`\n]*`/g, "");
      expect(outsideCode).not.toMatch(/NaN|(?<!properties of )undefined|Infinity|∞|<img|\[object/);
    }
  },
);

test("the report and the terminal say what failed, what is not supported and what was not run", () => {
  const unsupported = [{ loop: "./mine.ts", params: {}, lacks: ["stream"] }];
  const results = { ...fixture(), unsupported, problem: "the <b>cap</b> was reached" };
  const report = renderReport([results]);
  for (const text of [report, suiteSummary(results)]) {
    expect(text).toContain("./mine.ts: not supported, since it lacks streamed replies.");
  }
  expect(report).toContain("**This run failed:** the &lt;b&gt;cap");
  expect(report).toMatch(/The soak suite was not run.*`loop-bench run --suite soak`/);
  expect(report).not.toContain("The debate suite was not run");
});

test("the report says whether the results are of one commit and one machine", () => {
  const report = (other) => {
    const provenance = { ...fixture().provenance, commit: "abc", uncommittedChanges: false };
    const second = {
      ...fixture(),
      suite: "soak",
      rows: [],
      provenance: { ...provenance, ...other },
    };
    return renderReport([{ ...fixture(), provenance }, second]);
  };
  expect(report({})).toContain("All results come from one commit. All ran on one kind of machine");
  expect(report({ commit: "def", cores: 999 })).toMatch(
    /2 different commits.*2 different machines/,
  );
  expect(report({ uncommittedChanges: true })).not.toContain("All results come from one commit");
});

test("a rebuild draws the charts that have results, removes the others, and keeps to the README's markers", async () => {
  const root = tempFolder();
  const [readme, stale] = [join(root, "README.md"), join(root, "results/chart-storage.svg")];
  const store = new Store(join(root, "results"), join(root, "REPORT.md"), readme);
  store.prepare();
  store.write(fixture());
  writeFileSync(stale, "");
  await rebuildReport(store);
  expect(readFileSync(store.reportPath, "utf8")).toContain("](results/chart-latency.svg)");
  expect([join(root, "results/chart-latency.svg"), stale, readme].map(existsSync)).toEqual([
    true,
    false,
    false,
  ]);

  async function rebuilt(text) {
    writeFileSync(readme, text);
    await rebuildReport(store);
    return readFileSync(readme, "utf8");
  }
  expect(await rebuilt("Mine.")).toBe("Mine.");
  expect(await rebuilt("A <!-- headline -->old<!-- /headline --> B")).toMatch(
    /^A <!-- headline -->\n.+--> B$/s,
  );
});

test("a chart repeats, keeps a name as text, and gives a loop the colour that it has elsewhere", async () => {
  const text = JSON.stringify(published()).replaceAll('"langgraph"', JSON.stringify(GUEST));
  const charts = chartsOf(JSON.parse(text));
  const svg = await svgOf(charts.get("latency"));
  expect(await svgOf(charts.get("latency"))).toBe(svg);
  expect(svg).toContain(">./&lt;img src=x&gt;|*我*.ts</text>");
  expect(svg).not.toMatch(/<img|NaN/);
  const colours = ["latency", "overhead", "storage"].map((name) => {
    const { spec } = charts.get(name);
    const { domain, range } = (spec.hconcat?.[0] ?? spec).layer[0].encoding.color.scale;
    expect(new Set(range).size).toBe(domain.length);
    return range[domain.indexOf(GUEST)];
  });
  expect(colours).toEqual(Array(3).fill(expect.stringContaining(colours[0])));
});

test("results of format 1 open whole", () => {
  expect(fixture()).toEqual(JSON.parse(readFileSync(join(FIXTURES, "debate.json"), "utf8")));
});

test("the conclusion follows the figures", () => {
  const [quick, slow] = [
    [100, 101, 99],
    [200, 205, 197],
  ];
  expect(withP95s({ handwritten: quick, langgraph: slow })).toContain("`handwritten` is faster");
  const reversed = withP95s({ handwritten: slow, langgraph: quick });
  expect(reversed).toContain("`langgraph` is faster");
  expect(reversed).not.toContain("`handwritten` is faster");
  expect(withP95s({ handwritten: quick, langgraph: [90, 115, 100] })).toContain(
    "no difference found",
  );
  expect(withP95s({ handwritten: [100], langgraph: [900] })).toContain("too few rounds");
});

test("a busy gateway and a small sample are marked, and only they", () => {
  const report = (metrics) => {
    const results = fixture();
    for (const row of results.rows)
      Object.assign(row.metrics, { runs: 500, gatewayCpuShare: 0.1, gatewayLateP95Ms: 1 }, metrics);
    return sectionOf(results);
  };
  expect(report({})).not.toMatch(/[†‡]/);
  expect(report({ runs: 19 })).toMatch(/\d†/);
  expect(report({ gatewayCpuShare: 0.8 })).toMatch(/\d‡/);
  expect(report({ gatewayLateP95Ms: 30 })).toMatch(/\d‡/);
});

test("text stays text in Markdown", () => {
  expect(markdownText("a|b\n# <img> [x](https://y) *z* _u_ max_steps")).toBe(
    "a\\|b # &lt;img&gt; \\[x\\](https\\://y) \\*z\\* \\_u\\_ max_steps",
  );
  expect(markdownCode("a `b`\n<c>")).toBe("`` a `b` <c> ``");
});
