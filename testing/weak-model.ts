// A provider on loopback that debates well, except in the runs for which a test gives it lapses.
import { onTestFinished } from "vitest";
import {
  type MockProvider,
  type Responder,
  reply,
  startMockProvider,
} from "../loops/conformance/mock-provider.ts";
import { CONVERSATION_HEADER } from "../shared/model/endpoint.ts";
import { SEARCH_TOOL } from "../shared/tools/search.ts";

export const SPEECH = "My side is right.";
export const SPEAK = reply({ text: SPEECH });
export const SEARCH = reply({ calls: [{ name: SEARCH_TOOL, args: { query: "nurses" } }] });

/** The replies of each run, such as "turn-1", in order. The last one repeats. */
export type Lapsing = Readonly<Record<string, readonly Responder[]>>;

export function ballot(winner: string, reason = "Better evidence."): string {
  return JSON.stringify({ reason, winner });
}

/** With no lapses, each turn is a search and a speech, and the side for the motion wins. */
export async function startWeakModel(lapsing: Lapsing = {}): Promise<MockProvider> {
  const served = new Map<string, number>();
  const provider = await startMockProvider([
    (response, request) => {
      const key = String(request.headers[CONVERSATION_HEADER]);
      const run = key.replace(/^.*\//, "");
      const judging = [reply({ text: ballot(run.includes("judge-1") ? "A" : "B") })];
      const replies = lapsing[run] ?? (run.includes("judge") ? judging : [SEARCH, SPEAK]);
      const count = served.get(key) ?? 0;
      served.set(key, count + 1);
      return replies[Math.min(count, replies.length - 1)]?.(response, request);
    },
  ]);
  onTestFinished(() => provider.close());
  return provider;
}

/** The same replies in every turn of the side for the motion. */
export function everyTurnFor(...replies: Responder[]): Lapsing {
  return Object.fromEntries([1, 3, 5, 7].map((turn) => [`turn-${turn}`, replies]));
}
