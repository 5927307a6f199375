import { markdownCode } from "../../../core/markdown.ts";
import { counted, percent } from "../../../core/numbers.ts";
import type { Results } from "../../../core/results.ts";
import { gatewayBound } from "../../../core/rows.ts";
import type { Detail, Section } from "../../../core/section.ts";
import { samplesNeededFor } from "../../../core/statistics.ts";
import { parityFinding } from "../../../suites/sentences.ts";
import { contextTable } from "../context/view.ts";
import { shiftFindings } from "../faults/view.ts";
import { BASELINE } from "./plan.ts";
import {
  cacheTable,
  debateTable,
  faultMatrix,
  footprintTable,
  headlineTable,
  overheadTable,
  rowsOf,
  surplusTable,
  totalsTable,
} from "./tables.ts";

const OUTCOMES = {
  Recovered: "recovered",
  Stopped: "stopped",
  Hung: "hung",
  "Silently wrong": "silentlyWrong",
} as const;
const GRADES = {
  Tasks: "runs",
  Solved: "solved",
  Explained: "explained",
  Wrong: "wrong",
  Failed: "failed",
} as const;

/** A shortfall of tokens beyond this share is more than a difference in wording could explain. */
const NOTABLE_SHORTFALL = 0.05;

export function peersSection(results: Results): Section {
  const rounds = (suite: "overhead" | "debate"): string =>
    counted(rowsOf(results, { suite })[0]?.rounds?.length ?? 0, "round");
  const debates = rowsOf(results, { suite: "debate" });
  const levels = [...new Set(debates.map(({ params }) => params.concurrency))].join(" / ");
  return {
    setting:
      `**Simulated.** A compact form of six suites. CPU per call is from ${rounds("overhead")} of the overhead task` +
      (levels
        ? `, and latency from ${rounds("debate")} of the debate, ${levels} at once. `
        : ". ") +
      "Each loop had a fresh process in each round. A ratio is taken round by round, with its 95% interval. " +
      'Replies are streamed, except in the column "plain". Only faults that allow a recovery are counted.',
    findings: [...shortfalls(results), ...shiftFindings(rowsOf(results, { suite: "faults" }))],
    table: headlineTable(results),
    details: details(results),
    limits: [
      "`handwritten` and `langgraph` send through our connection pool, and `langgraph-stock` and each peer through a client of their own and `fetch`. A ratio holds the cost of that client as well as that of the loop.",
      "We wrote the adapters. A peer has only its framework's own retries, timeouts and summariser, which `docs/peers.md` lists. `langgraph-stock` adds a short guard to LangChain's. That guard, and the policy that `handwritten` and `langgraph` share, were written with these faults in view.",
      "The model is a script, so triage shows that a loop carries tool calls and results, and nothing about real models.",
      "The lines of `handwritten` and `langgraph` also hold resuming, breakpoints and a context budget. Those of a peer mostly translate to this project's contract, which an application would not need.",
      ...(debates.some(gatewayBound) ? ["‡ The gateway may have been the bottleneck."] : []),
      ...(debates.some(({ metrics }) => (metrics.runs ?? 0) < samplesNeededFor(95))
        ? ["With so few debates, p95 is simply the slowest one."]
        : []),
    ],
  };
}

function details(results: Results): Detail[] {
  const faults = rowsOf(results, { suite: "faults" });
  return [
    {
      title: "CPU per call",
      blocks: [
        "`handwritten-sdk` is the hand-written loop on the `openai` SDK, a client like those of the peers. At a steady state, the last warm-up batch costs about what the timed runs do, though it is shorter and may miss a full garbage collection.",
        overheadTable(results),
      ],
    },
    { title: "The debate", blocks: [debateTable(results)] },
    {
      title: "Prompt surplus",
      blocks: [
        `Input tokens over those of \`${BASELINE}\` in one streamed conversation of 20 turns, by where they lie in the requests. Message fields are roles, names, ids and tool calls.`,
        surplusTable(results),
      ],
    },
    {
      title: "Caching and context features",
      blocks: [
        "The same conversation, from a cold cache. Cost is in units of one uncached input token. A feature that drops history saves tokens, and the script cannot show what that loses. First, on a cache that needs breakpoints:",
        cacheTable(results, "explicit"),
        "On OpenAI's automatic cache:",
        cacheTable(results, "openai"),
      ],
    },
    {
      title: "Summarising",
      blocks: [
        "The task of the context suite outgrows the window, and each loop that has a summariser is given the same budget. pi, the OpenAI Agents SDK and the AI SDK have none that works on chat completions. The scripted summary keeps every fact that it is shown, which no real model promises.",
        contextTable({ ...results, rows: rowsOf(results, { suite: "context" }) }),
      ],
    },
    {
      title: "Faults",
      blocks: [
        "The faults of a stream are counted only under streamed replies.",
        totalsTable(faults, OUTCOMES),
        "These are the faults on which the outcomes differ. Only a timer can end those marked †. The suite shortens the stall and tool timeouts, and each loop passes them to whatever timers it has.",
        faultMatrix(results, true),
        faultMatrix(results, false),
      ],
    },
    { title: "Triage", blocks: [totalsTable(rowsOf(results, { suite: "triage" }), GRADES)] },
    {
      title: "Footprint",
      blocks: [
        "Packages are those that a run of the loop loaded, and all that they depend on. Lines are those of the files that it loaded, less blanks and comments: in its own folder, and elsewhere in this project. A cold start ends with one streamed call.",
        footprintTable(results),
      ],
    },
    {
      title: "Parity in the timed runs",
      blocks: results.parity.map((pair) => parityFinding(pair, "run")),
    },
  ];
}

/** Names the loops that left out part of the conversation, whose fewer tokens would read as thrift. */
function shortfalls(results: Results): string[] {
  return rowsOf(results, { suite: "surplus" }).flatMap(({ loop, metrics }) => {
    const share = -(metrics.surplusShare ?? 0);
    return share > NOTABLE_SHORTFALL
      ? `${markdownCode(loop)} sent ${percent(share, 1)} fewer tokens than \`${BASELINE}\`. It left out part of the conversation, so its tokens, cost and CPU time are not like for like. \`docs/peers.md\` says which of its models does that.`
      : [];
  });
}
