// Small conversations, and a client that plays them, for the tests of recordings.
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "vitest";
import { pairReader } from "../bench/gateway/logged.ts";
import { importFiles } from "../bench/traffic/import/index.ts";
import { type ConversationRecording, readRecording } from "../bench/traffic/recording.ts";
import type { SentMessage } from "../loops/conformance/mock-provider.ts";
import { type CliOptions, type CliResult, startCli, tempFolder } from "./cli.ts";

/** The folder of real conversations and traces, which the project does not hold. */
export const DATA: string = process.env.LOOP_BENCH_DATA ?? "";
export const NO_DATA = "LOOP_BENCH_DATA does not name the folder of real conversations";

export const FIND_ORDER = {
  type: "function",
  function: {
    name: "find_order",
    description: "Finds an order.",
    parameters: { type: "object", properties: { id: { type: "string" } } },
  },
};

export const user = (content: string): SentMessage => ({ role: "user", content });
export const said = (content: string): SentMessage => ({ role: "assistant", content });

/** A call of `find_order` and its result. Every call has the same id, as on some servers. */
export function lookUp(id: string, result: string): SentMessage[] {
  const call = { name: "find_order", arguments: JSON.stringify({ id }) };
  return [
    { role: "assistant", content: "", tool_calls: [{ id: "call_0", function: call }] },
    { role: "tool", tool_call_id: "call_0", content: result },
  ];
}

/** Two turns and four calls. The second user message is the same for every order. */
export function supportChat(order: string, system = "Help with orders."): SentMessage[] {
  return [
    { role: "system", content: system },
    user(`Where is my order ${order}? It was due last week.`),
    ...lookUp(order, `${order} is in the depot.`),
    said(`Order ${order} is in the depot. Shall I look again?`),
    user("Yes, please."),
    ...lookUp(order, `${order} has left the depot.`),
    said(`Order ${order} is now on its way.`),
  ];
}

export function jsonLines(records: readonly unknown[]): string {
  return records.map((record) => `${JSON.stringify(record)}\n`).join("");
}

/** Imports a file with this content. */
export function imported(
  content: string | Buffer,
  limit?: number,
): ReturnType<typeof importFiles> & { recording: ConversationRecording } {
  const folder = tempFolder();
  const [input, out] = [join(folder, "input"), join(folder, "r.jsonl")];
  writeFileSync(input, content);
  const result = importFiles([input], { out, limit }, pairReader());
  return { ...result, recording: readRecording(out) as ConversationRecording };
}

export interface Answer {
  readonly message: SentMessage;
  readonly input: number;
  readonly cached: number;
}

export interface RunningGateway {
  readonly baseUrl: string;
  readonly pid: number;
  ask(messages: readonly SentMessage[], fields?: object): Promise<Answer>;
  ledger(): Promise<unknown>;
  stop(): Promise<CliResult>;
}

/** Runs `loop-bench gateway` until the test ends. */
export async function startGateway(
  flags: readonly string[],
  options?: CliOptions,
): Promise<RunningGateway> {
  const cli = startCli(["gateway", ...flags], options);
  const [baseUrl] = await cli.printed(/^http:\S+/m);
  return {
    baseUrl,
    pid: cli.child.pid as number,
    async ask(messages, fields): Promise<Answer> {
      const body = JSON.stringify({ model: "m", messages, tools: [FIND_ORDER], ...fields });
      const response = await fetch(`${baseUrl}/chat/completions`, { method: "POST", body });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      const { choices, usage } = JSON.parse(text);
      const cached = usage.prompt_tokens_details?.cached_tokens;
      return { message: choices[0].message, input: usage.prompt_tokens, cached };
    },
    ledger: async (): Promise<unknown> => (await fetch(new URL("/ledger", baseUrl))).json(),
    stop(): Promise<CliResult> {
      cli.child.kill("SIGINT");
      return cli.ended;
    },
  };
}

/** The request that led to each reply of a transcript, and that reply. */
export function callsOf(
  messages: readonly SentMessage[],
): { sent: SentMessage[]; reply: SentMessage }[] {
  return messages.flatMap((reply, at) =>
    reply.role === "assistant" ? [{ sent: messages.slice(0, at), reply }] : [],
  );
}

/** The JSON lines of the real data's files that match. Without that data, it skips the test. */
export function dataLines(pattern: string, skip: TestContext["skip"]): unknown[] {
  skip(!DATA, NO_DATA);
  return globSync(join(DATA as string, pattern)).flatMap((file) =>
    readFileSync(file, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  );
}
