// Which side meets each of the user's needs.

import { figure, timeText } from "../../core/numbers.ts";
import { mean } from "../../core/statistics.ts";
import { command, HAND, rowsIn, type Stored, TUNED } from "../answer/evidence.ts";
import type { Rule } from "../answer/findings.ts";
import { measuredSteps } from "../answer/readings.ts";
import { countRules, storageRule } from "../answer/rules.ts";
import { type Factor, measured, type Question } from "./question.ts";

/** Gives an entry for each need that the user has. An entry with no reasons was not measured. */
export function weighNeeds(stored: Stored, question: Question): Factor[] {
  const { restart, approval, handoff, machines } = question;
  const rules = countRules(stored);
  return [
    restart && surviving(stored, question),
    approval && need("Waiting for a person", rules.approval),
    machines &&
      need(
        "State in a shared database",
        rules.database,
        " with PostgreSQL, as docs/suites.md describes",
      ),
    handoff && (restart || approval || machines) && SAVED_GRAPH,
  ].filter((factor) => factor !== false);
}

function need(name: string, rule: Rule, how = ""): Factor {
  const gap = `${name} is not measured on both loops. Run ${command("durability")}${how}.`;
  const reasons = measured(rule);
  return { reasons, outside: reasons.length > 0 ? [] : [gap] };
}

function surviving(stored: Stored, { calls }: Question): Factor {
  const { reasons, outside } = need("Surviving a restart", countRules(stored).crash);
  const steps = measuredSteps(stored) ?? Infinity;
  const longer = `Your runs make ${figure(calls)} calls, and saved state was measured up to ${figure(steps)} steps.`;
  return {
    reasons,
    costs: measured(storageRule(stored, calls)),
    outside: [...outside, ...(calls > steps ? [longer] : [])],
  };
}

const SAVED_GRAPH: Factor = {
  reasons: [
    {
      suite: "docs/durability.md",
      topic: "a saved graph",
      basis: "documented",
      lead: TUNED,
      text: "LangGraph's checkpointers save a graph's state. The hand-written journal saves only agent runs.",
    },
  ],
  outside: ["No suite saves the state of a graph."],
};

/** What the graph engine alone adds, on the slowest model that the patterns ran on. */
export function weighEngine(stored: Stored): Factor {
  const profile = rowsIn(stored, "patterns", HAND).at(-1)?.params.profile;
  const [hand = [], engine = []] = [HAND, "handwritten-stategraph"].map((loop) =>
    rowsIn(stored, "patterns", loop, { profile }).flatMap(({ params, metrics }) =>
      String(params.pattern).startsWith("single-") ? [] : (metrics.p50Ms ?? []),
    ),
  );
  if (hand.length === 0 || hand.length !== engine.length) {
    return {
      reasons: [],
      outside: [`The graph engines are not timed. Run ${command("patterns")}.`],
    };
  }
  const text = `With the hand-written loop in each node, a graph takes about ${timeText(mean(hand))} on the hand-written engine and ${timeText(mean(engine))} on LangGraph's StateGraph.`;
  return {
    reasons: [],
    costs: [{ suite: "patterns", topic: "graph engine", lead: "open", text, basis: "measured" }],
    outside: [],
  };
}
