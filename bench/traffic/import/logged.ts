// The one form into which every reader of traces and logs turns its records.
import type { Reconciled } from "../../../shared/model/wire.ts";
import { isRecord, parseJson } from "../../../shared/text/strings.ts";
import type { Fields } from "../response.ts";

/** A span, a run or an observation. Times are milliseconds since 1970, or NaN. */
export interface Logged {
  readonly trace: string;
  readonly id?: string;
  readonly parent?: string;
  /** It stands for the whole trace, above all its spans. */
  readonly isTrace?: boolean;
  readonly session?: string;
  /** Whether a session that has no other call may have been made up. */
  readonly isSessionDoubtful?: boolean;
  readonly startMs: number;
  readonly endMs: number;
  /** What it was given, which on a root may hold the user's own words. */
  readonly input?: unknown;
  readonly tool?: { readonly name: string; readonly callId?: string };
  readonly call?: LoggedCall;
}

export interface LoggedCall extends Partial<Reconciled> {
  /** What reported it. Two reports of one call come from different places. */
  readonly source: string;
  readonly failed: boolean;
  readonly responseId?: string;
  readonly firstChunkMs?: number;
  /** A text says why there is none, and which setting would keep it. */
  readonly content: Content | string;
}

/** The messages are in any form that `dialects.ts` reads. */
export interface Content {
  readonly input: unknown;
  readonly output: unknown;
  readonly system?: unknown;
  readonly tools?: unknown;
  readonly model?: unknown;
  readonly stream?: boolean;
}

export const NO_CONTENT = "a model call that was logged without its messages. To keep them, ";
export const CUT_SHORT = "a model call that its exporter cut short. To keep it whole, ";

/** Takes a date, which is in UTC unless it says otherwise, a pair of seconds and nanoseconds, or a number from seconds to nanoseconds. */
export function msOf(time: unknown): number {
  if (Array.isArray(time)) return Number(time[0]) * 1e3 + Number(time[1]) / 1e6;
  if (typeof time === "string" && /^\d{4}-/.test(time))
    return Date.parse(/(Z|[+-]\d\d(:?\d\d)?)$/.test(time) ? time : `${time}Z`);
  const number = Number(time ?? Number.NaN);
  return number / (number >= 1e17 ? 1e6 : number >= 1e14 ? 1e3 : number >= 1e11 ? 1 : 1e-3);
}

/** The first of these fields that is set, in camel case or in snake case. */
export function fieldOf(record: unknown, ...names: string[]): unknown {
  if (!isRecord(record)) return undefined;
  for (const name of names) {
    const value = record[name] ?? record[name.replace(/[A-Z]/g, (one) => `_${one.toLowerCase()}`)];
    if (value != null && value !== "") return value;
  }
  return undefined;
}

export function nameIn(record: unknown, ...names: string[]): string | undefined {
  const value = fieldOf(record, ...names);
  return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
}

/** Exports keep structured values as JSON, some of them twice over. */
export function unpacked(value: unknown): unknown {
  const inner = typeof value === "string" && /^\s*["[{]/.test(value) ? parseJson(value) : undefined;
  return inner === undefined ? value : unpacked(inner);
}

export function fieldsIn(value: unknown): Fields {
  const inner = unpacked(value);
  return isRecord(inner) ? inner : {};
}
