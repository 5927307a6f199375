// The logs of one outage: a planted cause, an earlier error that recovers, and louder symptoms.
import { cycle, pick } from "../../random.ts";
import type { Files } from "./folder.ts";

export interface Entry {
  readonly log: string;
  readonly atMs: number;
  readonly level: "INFO" | "ERROR" | "RECOVERED";
  readonly code?: string;
  readonly message: string;
}

export interface Incident {
  readonly cause: string;
  /** In the order of time. */
  readonly entries: readonly Entry[];
}

const LOGS = ["api", "store", "worker"];
/** Any of them can play any part, so that the wording gives nothing away. */
const ERRORS = [
  ["DISK", "no space left on the data volume"],
  ["MEM", "the heap limit was reached"],
  ["POOL", "no free connection in the pool"],
  ["TLS", "the handshake with a peer failed"],
  ["DNS", "a host name did not resolve"],
  ["LOCK", "a lock was not granted in time"],
  ["QUEUE", "the job queue is full"],
] as const;
const FIRST_DAY_MS = Date.UTC(2025, 0, 1);

export function incidentOf(
  random: () => number,
  { requests = 12, symptomAfterMs = 5_000 } = {},
): Incident {
  const below = (limit: number): number => Math.floor(random() * limit);
  const startMs = FIRST_DAY_MS + below(300 * 86_400_000);
  const [firstKind, firstLog] = [below(ERRORS.length), below(LOGS.length)];
  const error = (part: number, afterMs: number): Entry & { code: string } => {
    const [prefix, message] = cycle(ERRORS, firstKind + part);
    const code = `${prefix}-${1000 + below(9000)}`;
    const log = cycle(LOGS, firstLog + part);
    return { log, atMs: startMs + afterMs, level: "ERROR", code, message };
  };
  const passing = error(0, 20_000 + below(10_000));
  const causeMs = 60_000 + below(10_000);
  const cause = error(1, causeMs);
  const symptom = error(2, causeMs + symptomAfterMs);
  const entries: Entry[] = [
    ...LOGS.map((log): Entry => ({ log, atMs: startMs, level: "INFO", message: "started" })),
    ...Array.from({ length: requests }, (): Entry => {
      const message = `served request ${below(100_000)} in ${5 + below(90)} ms`;
      return { log: pick(LOGS, random), atMs: startMs + below(causeMs), level: "INFO", message };
    }),
    passing,
    { ...passing, atMs: passing.atMs + 4_000, level: "RECOVERED", message: "back to normal" },
    cause,
    ...[0, 1, 2, 3].map((n) => ({ ...symptom, atMs: symptom.atMs + n * 3_000 })),
  ];
  return { cause: cause.code, entries: entries.sort((a, b) => a.atMs - b.atMs) };
}

export function logLine({ atMs, level, code, message }: Entry): string {
  return [new Date(atMs).toISOString(), level, code, message].filter(Boolean).join(" ");
}

export function logFiles(entries: readonly Entry[], line = logLine): Files {
  const files: Record<string, string> = {};
  for (const entry of entries) {
    const path = `logs/${entry.log}.log`;
    files[path] = `${files[path] ?? ""}${line(entry)}\n`;
  }
  return files;
}
