import { it, onTestFinished, type TestAPI, vi } from "vitest";
import { z } from "zod";
import {
  ABILITIES,
  type Ability,
  BASIC_ABILITIES,
  type LoopModule,
} from "../../shared/agent/abilities.ts";
import type { AgentEvent } from "../../shared/agent/events.ts";
import type { Agent, CreateLoop, Loop, RunRequest, RunResult } from "../../shared/agent/loop.ts";
import { userMessage } from "../../shared/agent/messages.ts";
import { defineTool, type Tool } from "../../shared/agent/tools.ts";
import type { Api, Endpoint } from "../../shared/model/endpoint.ts";
import { type MockRequest, type Responder, reply, startMockProvider } from "./mock-provider.ts";

export interface Subject {
  readonly name: string;
  readonly createLoop: CreateLoop;
  readonly stream: boolean;
  readonly abilities?: readonly Ability[];
  /** By default, chat completions. */
  readonly api?: Api;
}

/** A loop, plain and streamed. */
export function subjectsOf(name: string, { createLoop, abilities }: LoopModule): Subject[] {
  return [false, true].map((stream) => ({
    name: `${name}, ${stream ? "streamed" : "plain"}`,
    createLoop,
    stream,
    abilities,
  }));
}

/** The same on the Responses API, which has neither cache markers nor the dialects of chat. */
export function onResponses({ name, abilities, ...subject }: Subject): Subject {
  const kept = abilities?.filter((one) => one !== "breakpoints" && one !== "dialects");
  return { ...subject, name: `${name}, on Responses`, abilities: kept, api: "responses" };
}

export function declares({ abilities = BASIC_ABILITIES }: Subject, ability: Ability): boolean {
  return abilities.includes(ability);
}

/** The `it` for checks that need these abilities. Where one is lacking, they are skipped and say so. */
export function needing(subject: Subject, ...needs: Ability[]): TestAPI {
  const form: Ability = subject.stream ? "stream" : "plain";
  const lacking = [form, ...needs].find((need) => !declares(subject, need));
  if (!lacking) return it;
  const note = `not supported: needs ${ABILITIES[lacking]}`;
  return it.extend<{ unsupported: never }>({
    unsupported: [({ skip }) => skip(note), { auto: true }],
  });
}

export const TASK = userMessage("Do the task.");
export const ANSWER = reply({ text: "The answer." });
export const CALL_ECHO = reply({ calls: [{ name: "echo", args: { text: "hi" } }] });

export const echo = defineTool({
  name: "echo",
  description: "Gives back its text.",
  schema: z.object({ text: z.string() }),
  run: ({ text }) => text,
});

/** A tool that takes any arguments. */
export function toolOf(name: string, run: Tool["run"]): Tool {
  return defineTool({ name, description: "For a test.", schema: z.looseObject({}), run });
}

export function never(): Promise<never> {
  return new Promise(() => {});
}

/** A time limit that runs out when the test says so, however slow the machine is. */
export function manualTimeout(): { timeoutMs: number; expire(): void } {
  const timeoutMs = 31_415;
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  return { timeoutMs, expire: () => timers.mock.calls.find(([, ms]) => ms === timeoutMs)?.[0]() };
}

export interface Setting {
  readonly system?: string;
  readonly tools?: readonly Tool[];
  readonly endpoint?: (baseUrl: string) => Partial<Endpoint>;
}

export interface Stage {
  readonly loop: Loop;
  readonly agent: Agent;
  readonly requests: readonly MockRequest[];
  readonly events: readonly AgentEvent[];
  run(request?: Partial<RunRequest>): Promise<RunResult>;
}

/** An agent on a mock provider. Both are closed when the test ends. */
export async function stage(
  { createLoop, stream, api }: Subject,
  script: readonly Responder[],
  { system = "Be brief.", tools = [echo], endpoint }: Setting = {},
): Promise<Stage> {
  const { baseUrl, requests, close } = await startMockProvider(script);
  const loop = createLoop({ baseUrl, model: "mock", api, ...endpoint?.(baseUrl) });
  onTestFinished(async () => {
    await loop.close();
    await close();
  });
  const agent = loop.agent({ system, tools });
  const events: AgentEvent[] = [];
  const run: Stage["run"] = (request = {}) =>
    agent.run({
      key: "test/run",
      messages: [TASK],
      stream,
      ...request,
      limits: { backoffMs: 1, timeoutMs: 30_000, ...request.limits },
      onEvent(event) {
        events.push(event);
        request.onEvent?.(event);
      },
    });
  return { loop, agent, requests, events, run };
}

/** One run, and all that could be seen of it. */
export async function play(
  subject: Subject,
  script: readonly Responder[],
  { system, tools, endpoint, ...request }: Setting & Partial<RunRequest> = {},
): Promise<Stage & { result: RunResult }> {
  const staged = await stage(subject, script, { system, tools, endpoint });
  return { ...staged, result: await staged.run(request) };
}

export function observations({ added }: RunResult): string[] {
  return added.filter(({ role }) => role === "tool").map(({ text }) => text);
}

export function eventsOf<Type extends AgentEvent["type"]>(
  events: readonly AgentEvent[],
  type: Type,
): Extract<AgentEvent, { type: Type }>[] {
  return events.filter(
    (event): event is Extract<AgentEvent, { type: Type }> => event.type === type,
  );
}

/** The order of events, without the deltas. */
export function outline(events: readonly AgentEvent[]): string {
  return events.flatMap(({ type }) => (type === "delta" ? [] : type)).join(" ");
}

/** The text on the screen of a reader who clears it at each step and each retry. */
export function shownText(events: readonly AgentEvent[]): string {
  const start = events.findLastIndex(({ type }) => type === "step" || type === "retry");
  return eventsOf(events.slice(start), "delta")
    .map(({ kind, text }) => (kind === "text" ? text : ""))
    .join("");
}
