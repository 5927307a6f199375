import { expect, test } from "vitest";
import { PERSONAS } from "../personas.ts";
import { debaterSystemPrompt, turnPrompt } from "../prompts.ts";
import { readStance } from "./stance.ts";

test("with the anchors off, the side is named once, and nothing urges the debater to hold it", () => {
  const told = (anchors) => {
    const cue = { side: "for", concessionStruck: true, anchors };
    return [
      debaterSystemPrompt(PERSONAS[0], "for", anchors),
      turnPrompt({ ...cue, round: 1, heading: "Debate 1" }),
      turnPrompt({ ...cue, round: 2 }),
    ].join("\n");
  };
  expect([true, false].map((anchors) => told(anchors).match(/argue FOR/g).length)).toEqual([3, 1]);
  for (const anchor of ["Your side is fixed", "Reminder", "struck"]) {
    expect([told(true).includes(anchor), told(false).includes(anchor)]).toEqual([true, false]);
  }
  expect(told(false)).toContain("<concede source=");
});

test.each([
  ["**FOR**.\n", "for"],
  ["neither", "neither"],
  ["Against.\n\nThe speaker is not FOR it.", "against"],
  ["Stance: for", "for"],
  ["<think>FOR?</think>The speaker is AGAINST the motion, for two reasons.", "against"],
  ["FOR or NEITHER", null],
  ["The speaker is not FOR it.", null],
  ["UNREADABLE", null],
  ["for the lamp against", null],
  ["", null],
])("the reply %j is the stance %s", (reply, stance) => {
  expect(readStance(reply)).toBe(stance);
});
