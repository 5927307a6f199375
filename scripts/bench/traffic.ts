// Times the same work on a small and a large recording. Work that scales well has a ratio near 1.
import { randomUUID } from "node:crypto";
import { appendFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../bench/core/failure.ts";
import { temporaryFolder } from "../../bench/core/system.ts";
import type { Table } from "../../bench/core/table.ts";
import { pairReader } from "../../bench/gateway/logged.ts";
import { Finder } from "../../bench/traffic/finder.ts";
import { importFiles } from "../../bench/traffic/import/index.ts";
import { readMessages } from "../../bench/traffic/messages.ts";
import { OutsideFinder } from "../../bench/traffic/outside/finder.ts";
import { type Asked, askedOf } from "../../bench/traffic/outside/request.ts";
import { type ConversationRecording, readRecording } from "../../bench/traffic/recording.ts";
import { type ChatMessage, callsOf, conversation } from "./conversations.ts";
import type { Flags } from "./flags.ts";
import { pairTable, timeOf } from "./pairs.ts";

/** These are the ways in which an agent's request may differ from the recorded one. */
const CHANGES: Record<string, (messages: ChatMessage[]) => ChatMessage[]> = {
  unchanged: (messages) => messages,
  templated: (messages) =>
    messages.map((one) =>
      one.role === "user" ? { ...one, content: `They wrote:\n${one.content}\nBe brief.` } : one,
    ),
  trimmed: (messages) => messages.slice(-5),
};
const TOOLS = [{ name: "find", description: "", parameters: {} }];
const ASKED_CONVERSATIONS = 50;

export async function run({ quick }: Flags): Promise<Table> {
  const [small, large, passes] = quick ? [50, 100, 1] : [50, 5_000, 5];
  const [first, second] = [await measure(small, passes), await measure(large, passes)];
  const pairs = [...first].map(([name, value]) => [name, value, Number(second.get(name))] as const);
  return pairTable(pairs, `${small} conversations`, `${large} conversations`);
}

async function measure(size: number, passes: number): Promise<Map<string, number>> {
  const newPath = (): string => join(temporaryFolder(), "conversations.jsonl");
  const input = newPath();
  for (let number = 0; number < size; number++) {
    appendFileSync(input, `${JSON.stringify({ messages: conversation(number) })}\n`);
  }
  const megabytes = statSync(input).size / 1e6;

  let recording = "";
  const importing = await timeOf(passes, newPath, (out) => {
    importFiles([input], { out }, pairReader());
    recording = out;
  });
  const loading = await timeOf(passes, () => recording, load);
  const figures = new Map([
    ["Import, ms per MB", importing.p50 / megabytes],
    ["Load, ms per MB", loading.p50 / megabytes],
  ]);
  const finder = load(recording);
  for (const [name, change] of Object.entries(CHANGES)) {
    figures.set(`Find a request, ${name}, µs`, await usToFind(finder, size, change));
  }
  return figures.set("Find an outside response, µs", await usToFindOutside(size));
}

/** Each conversation searched five times, with an id that is new in each request. */
async function usToFindOutside(size: number): Promise<number> {
  const search = (number: number): Asked => {
    const body = JSON.stringify({ query: `Order ${number}`, id: randomUUID() });
    return askedOf("POST", new URL("https://store.test/search"), Buffer.from(body));
  };
  const recorded = Array.from({ length: 5 * size }, (_, number) => {
    return { ...search(number), status: 200, headers: {}, writes: [] };
  });
  const finder = new OutsideFinder(recorded);
  const numbers = Array.from({ length: 250 }, (_, at) => Math.floor((at * size) / 50));
  const { p50 } = await timeOf(
    20,
    () => numbers,
    () => {
      if (numbers.some((number) => finder.find(search(number)) !== recorded[number]))
        throw new Failure("a response was not found.");
    },
  );
  return (p50 * 1000) / numbers.length;
}

function load(path: string): Finder {
  return new Finder((readRecording(path) as ConversationRecording).conversations);
}

/** Asks for every call of conversations from all over the recording, and checks each place. */
async function usToFind(
  finder: Finder,
  size: number,
  change: (messages: ChatMessage[]) => ChatMessage[],
): Promise<number> {
  const calls = Array.from({ length: ASKED_CONVERSATIONS }, (_, index) =>
    callsOf(conversation(Math.floor((index * size) / ASKED_CONVERSATIONS))),
  ).flat();
  // Each pass has new objects, so that the finder can remember nothing.
  const { p50 } = await timeOf(
    10,
    () =>
      calls.map(([sent]) => {
        const { system, messages } = readMessages(change(sent));
        return { sent, request: { setup: { system, tools: TOOLS }, messages } };
      }),
    (asked) => {
      for (const { sent, request } of asked) {
        const place = finder.find(request);
        const isOwn = place?.thread.messages[0]?.text === sent[1]?.content;
        if (!isOwn || place?.at !== sent.length - 1) throw new Failure("a place was not found.");
      }
    },
  );
  return (p50 * 1000) / calls.length;
}
