// The parts of the page about tokens: how many, what they cost, and why the cache missed.
import { costOf } from "../../../shared/agent/prices.ts";
import { metric } from "../../core/columns.ts";
import { counted, listed, moneyText, NO_FIGURE, PRICED_RUNS } from "../../core/numbers.ts";
import { html } from "../../core/page/html.ts";
import type { Results, Row } from "../../core/results.ts";
import type { OwnPrices } from "../../core/settings.ts";
import { tableOf, withoutEmptyColumns } from "../../core/table.ts";
import { linesOn } from "../../suites/gateway/row.ts";
import { missesIn, NO_PRICE } from "../../suites/sentences.ts";
import { heaviest, unitOf } from "../user/scope.ts";
import { conditionsOf, workOf } from "../user/verdict.ts";
import { type Bar, bars, folded, legend, list, type Part, table } from "./elements.ts";

export function tokensPart(results: Results, prices: OwnPrices | undefined): Part | undefined {
  const all = results.suite === "gateway" ? results.rows : heaviest(results.rows);
  const rows = all.filter(({ metrics }) => metrics.inputTokens != null);
  const [first] = rows;
  if (!first) return undefined;
  const unit = unitOf(results);
  const figures = tableOf(rows, [
    { title: "Contestant", align: "left", cell: ({ loop }) => loop },
    metric("Model calls", "modelCalls", 1),
    metric("Input", "inputTokens"),
    metric("Read from cache", "cacheHitRate", 0),
    metric("Output", "outputTokens"),
    {
      title: `Cost of ${counted(PRICED_RUNS, unit)}`,
      cell: (row) => costIn(row, results, prices),
    },
  ]);
  const isPriced = rows.some((row) => costIn(row, results, prices) !== NO_FIGURE);
  const notes = isPriced
    ? ["Each call is priced by its model, at your own prices or else at its list price."]
    : results.owner === "user"
      ? [NO_PRICE]
      : [];
  const kinds = legend(["Input read from the cache", "Other input", "Output"]);
  return {
    id: "tokens",
    title: isPriced ? "Tokens and cost" : "Tokens",
    intro: `The tokens of ${unit === "session" ? "the" : "an average"} ${unit} ${workOf(results)}, ${conditionsOf(first, results)}.${results.provenance.source === "live" ? "" : " No provider was called, so they may differ from a bill."}`,
    content: html`<div class="card">${kinds}${bars([{ bars: rows.map(tokenBar) }])}${table("Tokens", withoutEmptyColumns({ ...figures, notes }))}</div>`,
  };
}

function tokenBar({ loop, metrics }: Row): Bar {
  const [input, read, output] = [
    metrics.inputTokens ?? 0,
    metrics.cacheReadTokens ?? 0,
    metrics.outputTokens ?? 0,
  ];
  return {
    label: loop,
    segments: [read, Math.max(0, input - read), output],
    text: counted(input + output, "token"),
  };
}

/** Prices for all models come before a stored cost, so that a before and an after are priced alike. */
function costIn({ metrics, params }: Row, { provenance }: Results, own?: OwnPrices): string {
  const usage = {
    input: metrics.inputTokens ?? null,
    output: metrics.outputTokens ?? null,
    cacheRead: metrics.cacheReadTokens ?? null,
    cacheWrite: metrics.cacheWriteTokens ?? null,
  };
  const [cost, currency] = own?.forAll
    ? [costOf(usage, own.forAll), own.currency]
    : [params.prices === "example" ? null : metrics.cost, provenance.currency];
  return moneyText(cost && cost * PRICED_RUNS, currency);
}

export function missesPart(results: Results): Part | undefined {
  const examined = [...Map.groupBy(results.rows, ({ loop }) => loop).values()].flatMap(
    (own) =>
      own.find((row) => row.metrics.avoidableMisses != null || missesIn(row).length > 0) ?? [],
  );
  if (examined.length === 0) return undefined;
  const found = examined.flatMap((row) => missesIn(row).map((miss) => ({ row, ...miss })));
  const causes = [...Map.groupBy(found, ({ title }) => title)];
  const groups = bars(
    causes.map(([title, own]) => ({
      title,
      bars: own.map(({ row, misses, lostTokens }) => ({
        label: row.loop,
        segments: [0, lostTokens],
        text: `${counted(lostTokens, "token")} in ${Number(misses.toFixed(1))} ${misses === 1 ? "miss" : "misses"}`,
      })),
    })),
  );
  const cards = causes.map(([, own], at) => {
    const examples = own.flatMap(({ row, cause }) => linesOn(cause, row));
    return html`<div class="card">${groups[at]}<p class="note">${own[0]?.remedy}</p>${examples.length > 0 && folded("Examples", list(examples))}</div>`;
  });
  const clean = examined
    .filter(({ metrics }) => metrics.avoidableMisses === 0)
    .map(({ loop }) => loop);
  return {
    id: "misses",
    title: "Causes of cache misses",
    intro: `A provider charges less for the start of a prompt that it has seen before. A miss is a call that could have had that discount, and did not.${found.length > 0 ? ` The figures are for one ${unitOf(results)}.` : ""}`,
    content: [
      cards,
      clean.length > 0 &&
        html`<div class="card">No avoidable miss was found on ${listed(clean)}.</div>`,
    ],
  };
}
