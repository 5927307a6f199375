import { excerptsAtDifference } from "../../shared/text/difference.ts";
import { equalJson, isRecord } from "../../shared/text/strings.ts";
import type { Ledger } from "./ledger.ts";
import { type Prefix, piecesOf } from "./prefix.ts";
import { type Prompt, prefixesOf, samePrompt, segmentsOf } from "./prompt.ts";

export interface Difference {
  readonly where: string;
  /** What each side has there. */
  readonly sides: readonly [string, string];
  /** What differs in all the runs that were compared, and not only at `where`. */
  readonly extent?: Extent;
}

export interface Extent {
  /** Each part of a prompt that differs in some call. All other parts are the same in every call. */
  readonly parts: readonly string[];
  /** The calls that differ, and the input tokens that each side sent in them. */
  readonly calls: number;
  readonly tokens: readonly [number, number];
}

/** The first place where two ledgers hold different prompts for the same runs, and the extent of all. */
export function firstPromptDifference(
  a: Ledger,
  b: Ledger,
  runIds: readonly string[],
): Difference | undefined {
  let first: Difference | undefined;
  const parts = new Set<string>();
  const compared = new Map<Prefix, Prefix>();
  const extent = { calls: 0, tokens: [0, 0] as [number, number] };
  for (const { call, left, right } of pairedCalls(a, b, runIds)) {
    if (left && right && samePrompt(left, right)) continue;
    if (!first) {
      const found = compare(left, right);
      first = { ...found, where: `${call}, in ${found.where}` };
    }
    extent.calls++;
    extent.tokens[0] += left?.tokenCount ?? 0;
    extent.tokens[1] += right?.tokenCount ?? 0;
    for (const part of differingParts(left, right, compared)) parts.add(part);
  }
  return first && { ...first, extent: { ...extent, parts: [...parts] } };
}

/** Gives the first attempt of each call, as each side made it. */
function* pairedCalls(
  a: Ledger,
  b: Ledger,
  runIds: readonly string[],
): Generator<{ call: string; left: Prompt | undefined; right: Prompt | undefined }> {
  for (const runId of runIds) {
    const sides = [a, b].map((ledger) => ledger.conversationsOf(runId));
    for (const conversation of new Set(sides.flatMap((side) => [...side.keys()]))) {
      const [left = [], right = []] = sides.map((side) =>
        side.get(conversation)?.filter(({ attempt }) => attempt === 1),
      );
      for (let at = 0; at < Math.max(left.length, right.length); at++) {
        const call = `${conversation}, call ${at + 1}`;
        yield { call, left: left[at]?.prompt, right: right[at]?.prompt };
      }
    }
  }
}

/** Each call repeats the history before it, so `compared` keeps the pairs of messages already seen. */
function* differingParts(
  a: Prompt | undefined,
  b: Prompt | undefined,
  compared: Map<Prefix, Prefix>,
): Generator<string> {
  if (!a || !b) return yield "the number of calls";
  if (a.settings !== b.settings) yield "the settings";
  if (a.longBreakpoint !== b.longBreakpoint || !equalJson(a.breakpoints, b.breakpoints))
    yield "the cache markers";
  const [left, right] = [prefixesOf(a), prefixesOf(b)];
  if (left.length !== right.length) return yield "the history";
  for (const [at, one] of left.entries()) {
    const other = right[at] as Prefix;
    if (compared.get(one) === other) continue;
    compared.set(one, other);
    const [own, theirs] = [one, other].map((prefix) => piecesOf(prefix.before as Prefix, prefix));
    if (equalJson(own, theirs)) continue;
    if (!isRecord(one.last)) {
      yield "the tools";
      continue;
    }
    const messages = `${one.last.role} messages`;
    if (!equalJson(own?.[0], theirs?.[0])) yield `the fields of ${messages}`;
    if (!equalJson(own?.slice(1), theirs?.slice(1))) yield `the text of ${messages}`;
  }
}

function compare(a: Prompt | undefined, b: Prompt | undefined): Difference {
  if (!a || !b)
    return {
      where: "the number of calls",
      sides: a ? ["a call", "no call"] : ["no call", "a call"],
    };
  if (a.settings !== b.settings)
    return { where: "the settings", sides: excerptsAtDifference(a.settings, b.settings) };
  if (a.fingerprint === b.fingerprint) {
    const marked = ({ breakpoints }: Prompt): string => `marks blocks [${breakpoints.join(", ")}]`;
    return { where: "the cache markers", sides: [marked(a), marked(b)] };
  }
  const [left, right] = [segmentsOf(a), segmentsOf(b)];
  let index = 0;
  while (index < left.length && left[index]?.text === right[index]?.text) index++;
  const where = (left[index] ?? right[index])?.name ?? "the prompt";
  return { where, sides: excerptsAtDifference(left[index]?.text ?? "", right[index]?.text ?? "") };
}
