// The same conversation under each cache: its tokens by kind, and what each kind costs.
import { TURNS } from "../../../shared/workloads/conversation.ts";
import type { Chart } from "../../core/chart.ts";
import { figure } from "../../core/numbers.ts";
import type { Results } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import { sum } from "../../core/statistics.ts";
import { terminalLine } from "../../core/terminal.ts";
import { columnTitle } from "../answer/evidence.ts";
import { headlineRows, merged } from "../suites/cache/view.ts";

/** No loop has these colours. Neighbours in a bar differ in lightness or from purple to green. */
const KINDS = [
  { kind: "uncached input", metric: "uncachedTokens", price: undefined, colour: "#8a4fb0" },
  {
    kind: "written to the cache",
    metric: "cacheWriteTokens",
    price: "writePrice",
    colour: "#c2a5cf",
  },
  { kind: "read from the cache", metric: "cacheReadTokens", price: "readPrice", colour: "#a6dba0" },
  { kind: "output", metric: "outputTokens", price: "outputPrice", colour: "#8c6d31" },
] as const;
const CACHES: Readonly<Record<string, string>> = {
  openai: "OpenAI before GPT-5.6",
  "openai-5.6": "OpenAI from GPT-5.6",
  explicit: "Anthropic or Bailian",
  blocks: "vLLM",
  none: "No cache",
};
const PANELS = { tokens: "Tokens", cost: "Cost, in uncached input tokens" } as const;

export function tokensChart({ rows }: Results): Chart | undefined {
  const shown = merged(
    headlineRows(where(rows, { workload: "conversation" })).map((row) => ({
      ...row,
      loop: columnTitle(row.loop),
    })),
  );
  const bars = shown.map((row) => {
    const { cache, breakpoints } = row.params;
    const marks = cache === "explicit" ? `, ${breakpoints ? "with" : "no"} breakpoints` : "";
    const name = terminalLine(`${CACHES[String(cache)] ?? cache}${marks}: ${row.loop}`);
    const parts = KINDS.map(({ kind, metric, price }, order) => {
      const tokens = row.metrics[metric] ?? 0;
      return { name, kind, order, tokens, cost: tokens * (price ? (row.metrics[price] ?? 0) : 1) };
    });
    return {
      name,
      parts,
      tokens: sum(parts.map(({ tokens }) => tokens)),
      cost: sum(parts.map(({ cost }) => cost)),
    };
  });
  if (!bars.some(({ tokens }) => tokens > 0)) return undefined;
  const title = "Where the tokens go, and what they cost";
  const figures = bars.map(
    ({ name, tokens, cost }) =>
      `${name} has ${figure(tokens)} tokens at a cost of ${figure(cost)}.`,
  );
  const end = Math.max(...bars.flatMap(({ tokens, cost }) => [tokens, cost]));
  return {
    title,
    subtitle: [
      `Simulated caches at the list prices of a typical model. One scripted conversation of ${TURNS} turns, ${shown[0]?.params.concurrency} at once, from a cold cache.`,
      "Each cache follows the rules of the provider or server that it is named for. Loops with the same figures share a bar.",
    ],
    alt: [`${title}, in uncached input tokens.`, ...figures].join(" "),
    spec: {
      hconcat: Object.entries(PANELS).map(([field, text], index) => ({
        title: text,
        width: 210,
        height: { step: 26 },
        encoding: {
          y: {
            field: "name",
            type: "nominal",
            scale: { domain: bars.map(({ name }) => name) },
            axis:
              index === 0 ? { title: null, ticks: false, labelPadding: 6, labelLimit: 560 } : null,
          },
          x: {
            field,
            type: "quantitative",
            title: null,
            scale: { domain: [0, end] },
            axis: { tickCount: 3, format: "~s" },
          },
        },
        layer: [
          {
            data: { values: bars.flatMap(({ parts }) => parts) },
            mark: "bar",
            encoding: {
              order: { field: "order" },
              color: {
                field: "kind",
                type: "nominal",
                title: null,
                scale: {
                  domain: KINDS.map(({ kind }) => kind),
                  range: KINDS.map(({ colour }) => colour),
                },
              },
            },
          },
          {
            data: { values: bars.map(({ name, tokens, cost }) => ({ name, tokens, cost })) },
            mark: { type: "text", align: "left", dx: 4 },
            encoding: { text: { field, type: "quantitative", format: ".3~s" } },
          },
        ],
      })),
    },
  };
}
