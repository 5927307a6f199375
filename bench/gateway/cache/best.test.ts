import { array, assert, constantFrom, property } from "fast-check";
import { expect, test } from "vitest";
import { Ledger } from "../ledger.ts";
import { PromptReader, segmentsOf } from "../prompt.ts";
import { bestReadTokens } from "./best.ts";

const text = array(constantFrom(" a", " b"), { maxLength: 3 }).map((words) => words.join(""));
const burst = array(array(text, { minLength: 1, maxLength: 3 }), { maxLength: 6 });

test("the best read is the longest start shared with any earlier request", async () => {
  await assert(
    property(burst, burst, (cold, warm) => {
      const reader = new PromptReader();
      const ledger = new Ledger();
      const earlier = [];
      const expected = Object.entries({ cold, warm }).map(([id, requests]) => {
        let total = 0;
        for (const texts of requests) {
          const messages = texts.map((content) => ({ role: "user", content }));
          const prompt = reader.read({ model: "m", messages });
          ledger.open(id, prompt);
          const tokens = segmentsOf(prompt).flatMap(({ text }) => [
            ...reader.tokenizer.tokenize(text).flat(),
            "end",
          ]);
          const shared = (other) => [...tokens, null].findIndex((token, i) => token !== other[i]);
          total += Math.max(0, ...earlier.map(shared));
          earlier.push(tokens);
        }
        return total;
      });
      expect(bestReadTokens(ledger, [["cold"], ["warm"]])).toEqual(expected);
    }),
  );
});
