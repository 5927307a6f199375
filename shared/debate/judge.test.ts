import { describe, expect, it } from "vitest";
import type { Message } from "../agent/messages.ts";
import { judgeDebate } from "./judge.ts";

const ballot = (winner: string) => JSON.stringify({ reason: "Better evidence.", winner });

async function judge(...replies: string[]) {
  const asked = new Map<string, readonly Message[]>();
  const verdict = await judgeDebate({
    heading: "Motion: M",
    speeches: { for: ["Yes."], against: ["No."] },
    async ask(key, messages) {
      const text = replies[asked.size] ?? "";
      asked.set(key, messages);
      return { text, history: [...messages, { role: "assistant", text, toolCalls: [] }] };
    },
  });
  return { verdict, asked };
}

describe("the judge", () => {
  it("is asked twice, afresh, with order and labels exchanged", async () => {
    const { asked } = await judge(ballot("A"), ballot("B"));
    expect([...asked.values()]).toMatchObject([
      [{ text: expect.stringMatching(/Debater A, for.*Yes\..*Debater B, against.*No\./s) }],
      [{ text: expect.stringMatching(/Debater A, against.*No\..*Debater B, for.*Yes\./s) }],
    ]);
  });

  it.each([
    ["A", "B", "for"],
    ["B", "A", "against"],
    ["A", "A", "tie"],
    ["B", "B", "tie"],
    ["A", "tie", "tie"],
  ])("makes the ballots %s and %s into %s", async (one, other, winner) => {
    expect((await judge(ballot(one), ballot(other))).verdict.winner).toBe(winner);
  });

  it("may put a code fence around its verdict", async () => {
    const { verdict } = await judge(`Here:\n\`\`\`json\n${ballot("A")}\n\`\`\``, ballot("B"));
    expect(verdict).toMatchObject({ winner: "for", ballots: [{ repaired: false }, {}] });
  });

  it.each([
    ["A wins.", "no JSON object"],
    [ballot("C"), "winner"],
    ['{"winner": "A", "reason": " "}', "reason"],
  ])("is told what is wrong with %j, and may repair it", async (invalid, problem) => {
    const { verdict, asked } = await judge(invalid, ballot("A"), ballot("B"));
    expect(asked.get("judge-1-repair")?.slice(1)).toMatchObject([
      { text: invalid },
      { text: expect.stringContaining(problem) },
    ]);
    expect(verdict).toMatchObject({
      winner: "for",
      ballots: [{ repaired: true }, { repaired: false }],
    });
  });

  it("leaves the debate undecided, not tied, when the one repair fails", async () => {
    const { verdict, asked } = await judge("Hm.", "Hm.", ballot("tie"));
    expect(verdict.winner).toBe("undecided");
    expect([...asked.keys()]).toEqual(["judge-1", "judge-1-repair", "judge-2"]);
  });
});
