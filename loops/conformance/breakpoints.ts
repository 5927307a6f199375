import { expect } from "vitest";
import { userMessage } from "../../shared/agent/messages.ts";
import { ANSWER, CALL_ECHO, needing, play, type Subject, TASK } from "./harness.ts";
import { type MockRequest, type Responder, reply } from "./mock-provider.ts";

export const endpoint = (): { breakpoints: true } => ({ breakpoints: true });
export const echoes = (...texts: string[]): Responder =>
  reply({ calls: texts.map((text) => ({ name: "echo", args: { text } })) });
export const WIDE_STEP = echoes(...Array.from({ length: 25 }, (_, n) => `result ${n}`));

export function marks({ body }: MockRequest): number[] {
  return (body.messages as unknown[]).flatMap((message, position) =>
    JSON.stringify(message).includes('"cache_control":{"type":"ephemeral"}') ? position : [],
  );
}

export function checkBreakpoints(subject: Subject): void {
  const it = needing(subject, "breakpoints");

  it("marks the system prompt, the task, the end of the call before, and the end", async () => {
    const script = [CALL_ECHO, WIDE_STEP, CALL_ECHO, ANSWER];
    const { requests, result } = await play(subject, script, { endpoint });
    expect(requests.map(marks)).toEqual([
      [0, 1],
      [0, 1, 3],
      [0, 1, 3, 29],
      [0, 1, 29, 31],
    ]);
    expect(JSON.stringify(result)).not.toContain("cache_control");
  });

  needing(subject)("marks nothing unless the endpoint asks", async () => {
    const { requests } = await play(subject, [CALL_ECHO, ANSWER]);
    expect(requests.map(marks)).toEqual([[], []]);
  });

  it("puts no marker on empty text", async () => {
    const messages = [TASK, userMessage(" ")];
    const { requests } = await play(subject, [ANSWER], { endpoint, messages, system: "" });
    expect(requests.map(marks)).toEqual([[0]]);
  });
}
