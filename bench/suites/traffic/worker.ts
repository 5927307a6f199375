// Each measurement gets a fresh process, so that the peak memory is its own.
import "../../gateway/tokenizer.ts"; // The gateway holds it beside a recording, so its memory counts.
import { serveParent } from "../../core/child.ts";
import { percentile } from "../../core/statistics.ts";
import { Finder, type FinderRequest } from "../../traffic/finder.ts";
import { importFiles } from "../../traffic/import/index.ts";
import { readMessages } from "../../traffic/messages.ts";
import { type ConversationRecording, readRecording } from "../../traffic/recording.ts";
import { type ChatMessage, callsOf, conversation } from "./generate.ts";

export interface Cost {
  readonly ms: number;
  readonly peakRssMb: number;
  readonly conversations: number;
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
const PASSES = 9;

function costOf(work: () => number): Cost {
  const startedAt = performance.now();
  const conversations = work();
  const ms = performance.now() - startedAt;
  return { ms, peakRssMb: (process.resourceUsage().maxRSS * 1024) / 1e6, conversations };
}

function load(path: string): { finder: Finder; size: number } {
  const { conversations } = readRecording(path) as ConversationRecording;
  return { finder: new Finder(conversations), size: conversations.length };
}

const api = {
  import: (path: string, out: string): Cost =>
    costOf(() => importFiles([path], { out }).totals.conversations),

  load: (path: string): Cost => costOf(() => load(path).size),

  /** Asks for every call of conversations from all over the recording. */
  find(path: string): { request: string; usPerRequest: number | null; foundShare: number }[] {
    const { finder, size } = load(path);
    const calls = Array.from({ length: ASKED_CONVERSATIONS }, (_, index) =>
      callsOf(conversation(Math.floor((index * size) / ASKED_CONVERSATIONS))),
    ).flat();
    return Object.entries(CHANGES).map(([request, change]) => {
      let found = 0;
      const passesUs = Array.from({ length: PASSES }, () => {
        // New objects each time, so that the finder can remember nothing.
        const requests = calls.map(([messages]): FinderRequest => {
          return { ...readMessages(change(messages)), hasTools: true };
        });
        const startedAt = performance.now();
        const places = requests.map((one) => finder.find(one));
        const us = ((performance.now() - startedAt) * 1000) / calls.length;
        found = calls.filter(([messages], index) => {
          const { at, conversation: own } = places[index] ?? {};
          return at === messages.length - 1 && own?.messages[0]?.text === messages[1]?.content;
        }).length;
        return us;
      });
      return { request, usPerRequest: percentile(passesUs, 50), foundShare: found / calls.length };
    });
  },
};

export type TrafficApi = typeof api;
serveParent(api);
