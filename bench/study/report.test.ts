import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "../../testing/cli.ts";
import { entriesIn, entryOf, rebuildReport } from "../cli/storing.ts";
import { markdownCode, markdownText } from "../core/markdown.ts";
import { stamped } from "../core/own-files.ts";
import { Store } from "../core/store.ts";
import { chartFile } from "../report/charts.ts";
import { sectionBlocks } from "../report/layout.ts";
import { suiteSummary } from "../report/report.ts";
import { svgOf } from "../report/svg.ts";
import { LOADED, search, withLoad } from "./answer/fixtures/loaded.ts";
import { reversed } from "./answer/fixtures/results.ts";
import { withHeadline } from "./answer/index.ts";
import { capacityChart } from "./charts/capacity.ts";
import { studyCharts, studyReport } from "./report.ts";

const GUEST = "./<img src=x>|*我*.ts";
const PUBLISHED = await entriesIn(new Store(join(ROOT, "results")));
const reportOf = (entries) => studyReport(entries, Store.published());
const renderReport = (entries) => reportOf(entries).front;
const rebuild = async (store) => rebuildReport(store, await entriesIn(store));
const capacityPanel = (stored) => capacityChart(stored, () => "").spec.hconcat[0];
/** Gives a tuned LangGraph's figures to a guest. */
const withGuest = (entry) => ({
  ...JSON.parse(JSON.stringify(entry).replaceAll('"langgraph"', JSON.stringify(GUEST))),
  view: entry.view,
});
const committed = (path) => readFileSync(join(ROOT, path), "utf8");
const sectionOf = (results) => sectionBlocks(results.view.section(results)).join("\n");
const [FIXTURE] = new Store(join(ROOT, "bench/core/fixtures/format-1")).read(["debate"]);
const { view } = await entryOf(FIXTURE);
const fixture = () => ({ ...structuredClone(FIXTURE), view });

/** The fixture, with these p95s in the rounds of every row of each loop. */
function withP95s(byLoop) {
  const results = fixture();
  for (const row of results.rows) {
    row.rounds = byLoop[row.loop].map((p95Ms) => ({ metrics: { p95Ms }, samplesMs: [] }));
  }
  return sectionOf(results);
}

test("REPORT.md, its pages, its charts and the README's figures are what the published results give", async () => {
  const { front, pages, charts } = reportOf(PUBLISHED);
  const isCommitted = (path, text) => expect(stamped(path, text)).toBe(committed(path));
  isCommitted("REPORT.md", front);
  for (const [name, page] of pages) {
    isCommitted(`results/${name}`, page);
  }
  for (const [name, chart] of charts) {
    isCommitted(`results/${chartFile(name)}`, await svgOf(chart));
  }
  expect(withHeadline(committed("README.md"), PUBLISHED)).toBe(committed("README.md"));
});

test("the published report is short, has no holes and no names of ours, and links to every page", () => {
  const { front: report, pages } = reportOf(PUBLISHED);
  expect(report.split("\n").length).toBeLessThan(300);
  expect(report).not.toMatch(/n\/a|\b(rung|floor|hosted)\b|`fast`/);
  for (const name of pages.keys()) expect(report).toContain(`](results/${name}`);
  const headings = pages.get("evidence.md").toLowerCase().replaceAll(",", "").replaceAll(" ", "-");
  for (const [, anchor] of report.matchAll(/evidence\.md#([\w-]+)/g)) {
    expect(headings).toContain(`\n##-${anchor}\n`);
  }
});

test("the chart of capacity has each loop's measured points, and reverses with the results", () => {
  const drawn = (stored) =>
    capacityPanel(stored).data.values.map(({ name, ms, atOnce }) => `${name} ${ms} ${atOnce}`);
  expect(drawn(LOADED)).toEqual([
    "Hand-written 500 1100",
    "Hand-written 50 110",
    "Tuned LangGraph 500 220",
    "Tuned LangGraph 50 22",
  ]);
  expect(drawn(reversed(LOADED))[0]).toBe("Hand-written 500 220");
});

test("the labels of two close points keep apart, and the points stay where they are", () => {
  const panel = capacityPanel(
    withLoad([...search("handwritten", 200), ...search("langgraph", 201)]),
  );
  const heights = ({ data }) =>
    data.values.filter(({ ms }) => ms === 500).map(({ atOnce }) => atOnce);
  expect(heights(panel)).toEqual([200, 201]);
  expect(heights(panel.layer[2])[1]).toBeLessThan(185);
});

test.each(PUBLISHED.map((results) => [results.suite, results]))(
  "the %s section copes with missing loops and a guest's name",
  (_, results) => {
    const without = (loop) => ({
      ...results,
      rows: results.rows.filter((row) => row.loop !== loop),
    });
    const renamed = withGuest(results);
    const alone = {
      ...renamed,
      parity: [],
      rows: renamed.rows.filter(({ loop }) => loop === GUEST),
    };
    for (const variant of [without("handwritten"), without("langgraph"), renamed, alone]) {
      const { front, pages } = reportOf([variant]);
      const outsideCode = [front, ...pages.values()].join("\n").replace(/`[^`\n]*`/g, "");
      expect(outsideCode).not.toMatch(/NaN|(?<!properties of )undefined|Infinity|∞|<img|\[object/);
    }
  },
);

test("the report and the terminal say what failed and what is not supported", () => {
  const unsupported = [{ loop: "./mine.ts", params: {}, lacks: ["stream"] }];
  const results = { ...fixture(), unsupported, problem: "the <b>cap</b> was reached" };
  const report = renderReport([results]);
  for (const text of [report, suiteSummary(results)]) {
    expect(text).toContain("./mine.ts: not supported, since it lacks streamed replies.");
  }
  expect(report).toContain("**This run failed:** the &lt;b&gt;cap");
  expect(renderReport([{ ...fixture(), unsupported }])).toContain("./mine.ts: not supported");
  expect(renderReport([results, { ...fixture(), suite: "soak", rows: [] }])).toMatch(
    /This run failed.*\[debate\]\(results\/debate\.md\)\. the &lt;b&gt;cap/,
  );
});

test("a report of the debate alone says nothing of the other suites", () => {
  const report = renderReport([fixture()]);
  expect(report).toMatch(/## What was compared.*## The answer.*\| Cache hits \|/s);
  expect(report).not.toMatch(/--suite|not run|[Nn]ot measured|n\/a/);
});

test("a rebuild leaves alone every file that it did not make", async () => {
  const store = new Store(tempFolder());
  store.write(FIXTURE);
  const mine = ["debate.md", "cache.md", "chart-latency.svg", "chart-storage.svg"].map((name) =>
    join(store.folder, name),
  );
  for (const path of mine) writeFileSync(path, "Mine.");
  await rebuild(store);
  writeFileSync(store.reportPath, "Mine.");
  expect(() => store.prepare()).toThrow(/REPORT\.md was not made by loop-bench/);
  await expect(rebuild(store)).rejects.toThrow(/Move it away/);
  for (const path of [...mine, store.reportPath]) expect(readFileSync(path, "utf8")).toBe("Mine.");
  writeFileSync(store.reportPath, "# loop-bench report\n\nOf an earlier release.");
  await rebuild(store);
  expect(readFileSync(store.reportPath, "utf8")).toContain("## The answer");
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

test("a rebuild writes the charts and pages that have results, removes the others, and keeps to the README's markers", async () => {
  const root = tempFolder();
  const [readme, stale] = [join(root, "README.md"), join(root, "results/chart-storage.svg")];
  const store = new Store(join(root, "results"), join(root, "REPORT.md"), readme);
  store.prepare();
  store.write(FIXTURE);
  const stalePage = join(root, "results/cache.md");
  writeFileSync(stale, committed("results/chart-storage.svg"));
  writeFileSync(stalePage, committed("results/cache.md"));
  await rebuild(store);
  expect(readFileSync(store.reportPath, "utf8")).toContain("](results/debate.md)");
  expect(readFileSync(join(root, "results/debate.md"), "utf8")).toMatch(
    /\]\(chart-latency\.svg\).*\]\(\.\.\/REPORT\.md\)/s,
  );
  expect(existsSync(stalePage)).toBe(false);
  expect([join(root, "results/chart-latency.svg"), stale, readme].map(existsSync)).toEqual([
    true,
    false,
    false,
  ]);

  async function rebuilt(text) {
    writeFileSync(readme, text);
    await rebuild(store);
    return readFileSync(readme, "utf8");
  }
  expect(await rebuilt("Mine.")).toBe("Mine.");
  expect(await rebuilt("A <!-- headline -->old<!-- /headline --> B")).toMatch(
    /^A <!-- headline -->\n.+--> B$/s,
  );
});

test("a chart repeats, keeps a name as text, and gives a loop the colour that it has elsewhere", async () => {
  const charts = studyCharts(PUBLISHED.map(withGuest));
  const svg = await svgOf(charts.get("latency"));
  expect(await svgOf(charts.get("latency"))).toBe(svg);
  expect(svg).toContain(">./&lt;img src=x&gt;|*我*.ts</text>");
  expect(svg).not.toMatch(/<img|NaN/);
  expect(await svgOf(charts.get("break-even"))).not.toMatch(/<img|NaN/);
  const colours = ["break-even", "latency", "overhead", "storage"].map((name) => {
    const { spec } = charts.get(name);
    const { domain, range } = (spec.hconcat?.[0] ?? spec).layer[0].encoding.color.scale;
    expect(new Set(range).size).toBe(domain.length);
    return range[domain.indexOf(GUEST)];
  });
  expect(colours).toEqual(Array(4).fill(expect.stringContaining(colours[0])));
});

test("the conclusion follows the figures", () => {
  const [quick, slow] = [
    [100, 101, 99],
    [200, 205, 197],
  ];
  expect(withP95s({ handwritten: quick, langgraph: slow })).toContain("a p95 2.0 times as long");
  const reversed = withP95s({ handwritten: slow, langgraph: quick });
  expect(reversed).toContain("a p95 50% shorter");
  expect(reversed).not.toContain("a p95 2.0 times as long");
  expect(withP95s({ handwritten: quick, langgraph: [90, 115, 100] })).toContain(
    "no clear difference in p95",
  );
  expect(withP95s({ handwritten: [100], langgraph: [900] })).toContain("not confirmed");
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
