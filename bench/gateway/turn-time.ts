// Divides a turn's time among its parts, from what the gateway saw on the wire.
import { clip } from "../../shared/text/strings.ts";
import { readFormat } from "../traffic/messages.ts";
import { isMain, type Place } from "../traffic/turns.ts";
import type { ChatRequest } from "./request.ts";

/** A model call or an outside request. Times are those of `performance.now()`. */
export interface WireSpan {
  /** A name such as "model:gpt-4o as the main agent" or "host:api.example.com". */
  readonly part: string;
  readonly start: number;
  end?: number;
  /** The tools that the call's reply asked for. */
  tools?: readonly string[];
  /** The position of the call's thread. Its next call ends those tools. */
  readonly thread?: number;
}

/** Milliseconds by part. The parts beside models, hosts and tools are "before", "between" and "after". */
export type TimeParts = Record<string, number>;

export const MAIN_ROLE = "the main agent";
const MAX_NAME_CHARS = 60;

/** A schema's name is part of the agent's code, so it quotes no conversation. */
export function roleOf(
  { tools, response_format }: ChatRequest,
  place: Place | undefined,
  isOnly: boolean,
): string {
  const { setup, reply } = (place?.call ?? place?.before?.call) || {};
  const format = (setup ? setup.format : readFormat(response_format))?.replace(/\(.*/, "");
  const forced =
    setup?.tools.length === 1 &&
    place &&
    !place.thread.messages.some(({ role }) => role === "tool") &&
    reply?.message.toolCalls[0]?.name;
  return (place ? isMain(place) : isOnly && !format)
    ? MAIN_ROLE
    : (format ?? (forced || (tools?.length ? "a sub-agent" : "a side call")));
}

export function modelPart({ model }: ChatRequest, role: string): string {
  return `model:${clip(model, MAX_NAME_CHARS)} as ${role}`;
}

/** Each moment goes to what the turn was waiting for. Of several models or hosts, that is the one which ends last. */
export function addTimeParts(
  parts: TimeParts,
  spans: readonly WireSpan[],
  start: number,
  end: number,
): void {
  const endOf = (span: WireSpan): number => span.end ?? end;
  const calls = spans.filter(({ thread, start }) => thread !== undefined && start < end);
  const edges = [start, end, ...spans.flatMap((span) => [span.start, endOf(span)])]
    .filter((edge) => edge >= start && edge <= end)
    .sort((a, b) => a - b);
  const latest = (some: readonly WireSpan[]): WireSpan | undefined =>
    some.toSorted((a, b) => endOf(a) - endOf(b)).at(-1);

  function partAt(moment: number): string {
    const isOpen = (span: WireSpan): boolean => span.start <= moment && moment < endOf(span);
    const awaited = latest(calls.filter(isOpen)) ?? latest(spans.filter(isOpen));
    if (awaited) return awaited.part;
    const ended = calls.filter((call) => call.start <= moment);
    if (ended.length === 0) return "before";
    if (ended.length === calls.length) return "after";
    const lastOfThreads = new Map(ended.map((call) => [call.thread, call]));
    // A tool whose result never goes back to the model is a way to get structured output.
    const runsTools = ({ tools, thread }: WireSpan): boolean =>
      Boolean(tools?.length) && calls.some((next) => next.thread === thread && next.start > moment);
    const { tools } = latest([...lastOfThreads.values()].filter(runsTools)) ?? {};
    // The wire does not show which of several tools that ran together took the longest.
    return tools ? `tool:${[...new Set(tools)].sort().join(" and ")}` : "between";
  }

  for (const [at, from] of edges.entries()) {
    const ms = (edges[at + 1] ?? from) - from;
    if (ms === 0) continue;
    const part = partAt(from);
    parts[part] = (parts[part] ?? 0) + ms;
  }
}
