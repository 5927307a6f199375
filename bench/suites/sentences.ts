// Sentences that several suites say of their results.

import { ABILITIES, type Ability } from "../../shared/agent/abilities.ts";
import { markdownCode, markdownText } from "../core/markdown.ts";
import { counted, figure, listed, NO_FIGURE, percent } from "../core/numbers.ts";
import type { Difference, Parity, Results, Row } from "../core/results.ts";
import { proportion } from "../core/statistics.ts";
import { terminalLine } from "../core/terminal.ts";
import { CAUSE_NAMES, CAUSES, type Cause, SUMMARY } from "../gateway/diagnosis/causes.ts";
import { PROFILES } from "../gateway/profiles.ts";
import { extentSentences } from "../runner/parity.ts";

const SOURCES = { simulated: "**Simulated.**", live: "**Live.**", recorded: "**Recorded.**" };

/** What answered the calls, how fast, and in which form. */
export function conditions({ provenance, rows, agents }: Results): string {
  const values = (name: string): unknown[] => [
    ...new Set(rows.flatMap(({ params }) => params[name] ?? [])),
  ];
  const profiles = Object.entries(PROFILES).flatMap(([name, { description }]) =>
    values("profile").includes(name) ? `The ${markdownCode(name)} model ${description}.` : [],
  );
  const forms = values("stream");
  const whose = agents
    ? "An agent asks for the form of reply that it likes. A loop's replies"
    : "Replies";
  const replies = forms.length === 1 ? [`${whose} are ${forms[0] ? "" : "not "}streamed.`] : [];
  const pauses = values("thinkMs").map(
    (ms) => `A user takes ${Number(ms) / 1000} s between turns, which no latency includes.`,
  );
  return [SOURCES[provenance.source], ...profiles, ...replies, ...pauses].join(" ");
}

const AGENT_KINDS = {
  service: "is a service: its figures include its own HTTP server, and all its processes.",
  running:
    "is a service that was already running, or that another program ran: its times include its own HTTP server, and its CPU and memory were not measured.",
  command: "is a command: its figures include the start of a process for each turn.",
};

/** Plain sentences that stand under a table with agents in it. */
export function agentNotes({ agents = [], merged }: Results): string[] {
  const notes = agents.map(({ name, kind }) => `${name} ${AGENT_KINDS[kind]}`);
  if (!merged) return notes;
  const parts = `${counted(merged.k6, "run")} of k6 and ${counted(merged.gateways, "gateway")}`;
  return [
    ...notes,
    `The figures are merged from ${parts}. k6 cannot see the first text of a stream.`,
  ];
}

interface Misses {
  readonly cause: Cause;
  readonly title: string;
  readonly remedy: string;
  readonly misses: number;
  readonly lostTokens: number;
}

/** The causes of a row's cache misses, with the largest avoidable loss first. */
export function missesIn({ metrics }: Row): Misses[] {
  const lost = (cause: Cause): number => metrics[`${cause}LostTokens`] ?? 0;
  const rank = (cause: Cause): number => (cause === SUMMARY ? 0 : lost(cause));
  return CAUSE_NAMES.filter(lost)
    .sort((a, b) => rank(b) - rank(a))
    .map((cause) => ({
      ...CAUSES[cause],
      cause,
      misses: metrics[`${cause}Misses`] ?? 0,
      lostTokens: lost(cause),
    }));
}

/** Which conversations of the recording were played, as plain text. */
export function playedText({ recording }: Results, verb = "played"): string {
  if (!recording) return "";
  const { name, conversations, played, leftOut = 0 } = recording;
  const sample = played < conversations - leftOut ? "a sample of " : "";
  const which = played < conversations ? `${sample}${figure(played)} of the` : "all";
  const why = leftOut
    ? ` Calls to tools that the workload file lacks ruled out ${figure(leftOut)}.`
    : "";
  return `Each loop ${verb} ${which} ${counted(conversations, "conversation")} of ${name}.${why}`;
}

/** Whose data the recording is, and how it was made, as far as it says. */
export function recordingSource({ recording }: Results): string[] {
  const { credit, command } = recording ?? {};
  return [
    ...(credit ? [`Data: ${markdownText(credit.replace(/\.?$/, "."))}`] : []),
    ...(command ? [`The recording was made with ${markdownCode(command)}.`] : []),
  ];
}

/** `unit` names what was compared, such as "task", and `same` says what was found the same. */
export function parityFinding(
  { loops, required, runs, firstDifference, difference }: Parity,
  unit: string,
  same = "sent the same prompts and reached the same transcript",
): string {
  const pair = loops.map(markdownCode).join(" and ");
  if (runs === 0) return `Parity of ${pair} is unproved: no ${unit} finished on both.`;
  if (firstDifference === null) return `Parity holds: in ${counted(runs, unit)}, ${pair} ${same}.`;
  const verdict = required
    ? `Parity of ${pair} is broken`
    : `Parity is not required of ${pair}, and does not hold`;
  if (!difference) return `${verdict}.`;
  const first = `They first differ at ${markdownCode(difference.place)}${excerptsText(difference, loops)}.`;
  return [`${verdict}.`, first, ...extentSentences(difference, loops).map(markdownText)].join(" ");
}

/** Only the quotes of a JSON string are unescaped, so that a difference in white space stays visible. */
function excerptsText({ excerpts }: Difference, loops: Parity["loops"]): string {
  if (!excerpts) return "";
  const [a, b] = loops.map(markdownCode);
  const [inA, inB] = excerpts.map((excerpt) => {
    const text = excerpt.replace(/^"(.*)"$/s, "$1").replaceAll('\\"', '"');
    return text ? markdownCode(text) : "nothing";
  });
  return `, where ${a} has ${inA} and ${b} has ${inB}`;
}

/** Words the pairs whose parity is required, or else the others. */
export function parityFindings(
  { parity }: Results,
  required: boolean,
  unit: string,
  same?: string,
): string[] {
  return parity
    .filter((pair) => pair.required === required)
    .map((pair) => parityFinding(pair, unit, same));
}

/** Such as "3/16, 19% (7% to 43%)". */
export function rateText(count?: number | null, trials?: number | null): string {
  const rate = count == null || trials == null ? null : proportion(count, trials);
  if (!rate) return NO_FIGURE;
  const range = rate.interval?.map((end) => percent(end)).join(" to ");
  return `${figure(count)}/${figure(trials)}, ${percent(rate.value)} (${range})`;
}

/** Gives a plain sentence for each loop that was left out, and each reason. */
export function notSupported({ unsupported = [] }: Pick<Results, "unsupported">): string[] {
  return [...Map.groupBy(unsupported, ({ loop }) => loop)].flatMap(([loop, all]) => {
    const byReason = Map.groupBy(all, ({ lacks }) =>
      listed(lacks.map((name) => ABILITIES[name as Ability] ?? name)),
    );
    return [...byReason].map(([what, own]) => {
      const parts = own.flatMap(({ params }) => (params.suite ? String(params.suite) : []));
      const where = parts.length > 0 ? ` in some of ${listed(parts)}` : "";
      return terminalLine(`${loop}: not supported${where}, since it lacks ${what}.`);
    });
  });
}

export const NO_PRICE = "A model has no known price. For a cost, give its prices in LLM_PRICES.";
