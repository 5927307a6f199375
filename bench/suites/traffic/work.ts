// What the worker runs: importing, loading, and finding places.

import { Bench } from "tinybench";
import type { Metrics } from "../../core/metrics.ts";
import { measureResources } from "../../core/resources.ts";
import type { Place } from "../../traffic/conversation.ts";
import "../../gateway/tokenizer.ts"; // The gateway holds it beside a recording, so its memory counts.
import { pairReader } from "../../gateway/logged.ts";
import type { FinderRequest } from "../../traffic/conversation.ts";
import { Finder } from "../../traffic/finder.ts";
import { importFiles } from "../../traffic/import/index.ts";
import { readMessages } from "../../traffic/messages.ts";
import { type ConversationRecording, readRecording } from "../../traffic/recording.ts";
import { type ChatMessage, callsOf, conversation } from "./generate.ts";

export interface TrafficJob {
  readonly id: "import" | "load" | "find";
  readonly input: string;
  readonly recording: string;
}

/** Finding gives one of these for each kind of request. */
export interface Found {
  readonly request?: string;
  readonly metrics: Metrics;
}

const CHANGES = {
  unchanged: (messages) => messages,
  templated: (messages) =>
    messages.map((one) =>
      one.role === "user"
        ? { ...one, content: `The customer wrote:\n${one.content}\nBe brief.` }
        : one,
    ),
  trimmed: (messages) => messages.slice(-5),
} satisfies Record<string, (messages: ChatMessage[]) => ChatMessage[]>;

const ASKED_CONVERSATIONS = 50;
const PASSES = 5;

export function prepare(): (job: TrafficJob) => Promise<Found[]> {
  let loaded: ReturnType<typeof load> | undefined;
  return async ({ id, input, recording }) => {
    if (id === "find") {
      loaded ??= load(recording);
      return find(loaded);
    }
    const close = measureResources();
    const conversations =
      id === "load"
        ? load(recording).size
        : importFiles([input], { out: recording }, pairReader()).totals.conversations;
    const { windowMs: ms, peakRssMb } = close();
    return [{ metrics: { ms, peakRssMb, conversations } }];
  };
}

function load(path: string): { finder: Finder; size: number } {
  const { conversations } = readRecording(path) as ConversationRecording;
  return { finder: new Finder(conversations), size: conversations.length };
}

/** Asks for every call of conversations from all over the recording. */
function find({ finder, size }: ReturnType<typeof load>): Found[] {
  const calls = Array.from({ length: ASKED_CONVERSATIONS }, (_, index) =>
    callsOf(conversation(Math.floor((index * size) / ASKED_CONVERSATIONS))),
  ).flat();
  return Object.entries(CHANGES).map(([request, change]) => {
    let requests: FinderRequest[] = [];
    let places: (Place | undefined)[] = [];
    const bench = new Bench({
      iterations: PASSES,
      time: 0,
      warmupIterations: 1,
      warmupTime: 0,
      throws: true,
    });
    const pass = (): void => {
      places = requests.map((one) => finder.find(one));
    };
    bench.add(request, pass, {
      async: false,
      // Each pass has new objects, so that the finder can remember nothing.
      beforeEach(): void {
        requests = calls.map(([messages]) => ({
          ...readMessages(change(messages)),
          hasTools: true,
        }));
      },
    });
    const result = bench.runSync()[0]?.result;
    const found = calls.filter(([messages], index) => {
      const { at, conversation: own } = places[index] ?? {};
      return at === messages.length - 1 && own?.messages[0]?.text === messages[1]?.content;
    });
    const usPerRequest =
      result?.state === "completed" ? (result.latency.p50 * 1000) / calls.length : null;
    return { request, metrics: { usPerRequest, foundShare: found.length / calls.length } };
  });
}
