import {
  array,
  assert,
  asyncProperty,
  boolean,
  constantFrom,
  integer,
  nat,
  record,
  tuple,
} from "fast-check";
import { describe, expect, it } from "vitest";
import { historyProblem, type SentMessage } from "../../loops/conformance/mock-provider.ts";
import { replayedFields } from "../model/wire.ts";
import { ContextWindow } from "./context.ts";
import { type Message, userMessage } from "./messages.ts";
import { dropOldest, estimateTokens } from "./trim.ts";

const text = tuple(constantFrom("word ", "字", "🌍"), nat(300)).map(([unit, n]) => unit.repeat(n));
const turn = record({ user: boolean(), said: text, results: array(text, { maxLength: 3 }) });

function messagesOf(
  { user, said, results }: { user: boolean; said: string; results: string[] },
  at: number,
): Message[] {
  if (user) return [userMessage(said)];
  const toolCalls = results.map((_, n) => ({ id: `${at}-${n}`, name: "t", arguments: "{}" }));
  return [
    { role: "assistant", text: said, toolCalls },
    ...results.map(
      (text, n): Message => ({ role: "tool", callId: `${at}-${n}`, text, isError: false }),
    ),
  ];
}

function problemWith(history: readonly Message[]): string | undefined {
  const wire = history.map((message) => ({
    role: message.role,
    ...(message.role === "assistant" && replayedFields(message)),
    ...(message.role === "tool" && { tool_call_id: message.callId }),
  }));
  return historyProblem(wire as SentMessage[]);
}

const TASK = userMessage("The task.");
const round = (at: number) => messagesOf({ user: false, said: "", results: ["x".repeat(400)] }, at);

describe("context control", () => {
  it("gives a history that providers accept, whatever is trimmed and however often", async () => {
    const steps = array(tuple(turn, boolean(), text), { maxLength: 25, size: "max" });
    const budget = record({
      maxTokens: integer({ min: 1, max: 3_000 }),
      strategy: constantFrom("trim", "summarise"),
    });
    await assert(
      asyncProperty(steps, budget, async (steps, budget) => {
        const window = new ContextWindow();
        const history: Message[] = [TASK];
        for (const [at, [turn, overflows, summary]] of steps.entries()) {
          history.push(...messagesOf(turn, at));
          await window.fit(history, budget, async (prompt) => {
            expect(problemWith(prompt)).toBeUndefined();
            return summary;
          });
          if (overflows) window.halve(history);
          const view = window.view(history);
          expect(problemWith(view)).toBeUndefined();
          expect(view[0]).toBe(TASK);
          expect(view).toContain(history.findLast(({ role }) => role === "user"));
          expect(view).toContain(history.findLast(({ role }) => role !== "tool"));
          expect(view.every(({ text }) => text.isWellFormed())).toBe(true);
          // Only what must stay can be over the budget: the task, a summary and the latest round.
          if (estimateTokens(view) > budget.maxTokens)
            expect(dropOldest(view, 0).kept).toEqual(view);
        }
      }),
    );
  });

  it("keeps three calls with their results when there is room for only two results", () => {
    const history = [TASK, ...messagesOf({ user: false, said: "", results: ["a", "b", "c"] }, 0)];
    expect(dropOldest(history, estimateTokens(history.slice(-2))).kept).toEqual(history);
  });

  it("replaces a summary with the next, and keeps it when no next is to be had", async () => {
    const window = new ContextWindow();
    const history: Message[] = [TASK];
    const summaries: string[] = [];
    for (const summary of ["First.", "Second.", undefined]) {
      for (let n = 0; n < 4; n++) history.push(...round(history.length));
      await window.fit(history, { maxTokens: 400, strategy: "summarise" }, async () => summary);
      const notes = window
        .view(history)
        .filter(({ role }) => role === "user")
        .slice(1);
      summaries.push(notes.map(({ text }) => text.split("\n")[1]).join());
    }
    expect(summaries).toEqual(["First.", "Second.", "Second."]);
  });

  it("estimates a token for four ASCII characters or one Chinese one", () => {
    const tokens = (text: string) =>
      estimateTokens([userMessage(text)]) - estimateTokens([userMessage("")]);
    expect([tokens("a".repeat(400)), tokens("字".repeat(100))]).toEqual([100, 100]);
  });
});
