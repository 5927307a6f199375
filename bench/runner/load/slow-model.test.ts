import { expect, test } from "vitest";
import { imported, jsonLines } from "../../../testing/traffic.ts";
import { callTimeMs, PROFILES } from "../../gateway/profiles.ts";
import { select } from "../../traffic/selection.ts";
import { prepareOwn } from "../contestants/workload-file.ts";
import { withTimeFor } from "./slow-model.ts";

const answer = "word ".repeat(8_000);
const messages = [
  { role: "user", content: "Write it all." },
  { role: "assistant", content: answer },
];

function workOn(profile) {
  const { recording } = imported(jsonLines([{ messages }]));
  const { conversations } = select(recording, { most: 1, seed: 1 });
  return withTimeFor(profile, { name: "long", conversations });
}

async function limitsOn(profile) {
  const asked = [];
  const run = async ({ limits }) => {
    asked.push(limits);
    return { stop: "answer", text: answer, history: [] };
  };
  const play = await prepareOwn({ agent: () => ({ run }) }, workOn(profile));
  await play({ id: "a", number: 0 });
  return asked[0];
}

test.each(["chat", "coding"])(
  "on %s, a long reply fits the time of an agent and of a loop",
  async (name) => {
    const times = Array.from({ length: 1_000 }, (_, key) =>
      callTimeMs(PROFILES[name], `${key}`, 8_000),
    );
    const { turns } = await workOn(name).conversations(0);
    const { timeoutMs, stallMs } = await limitsOn(name);
    expect(Math.min(turns[0].pacedMs, timeoutMs, stallMs)).toBeGreaterThan(Math.max(...times));
  },
);

test.each(["hosted", undefined])("on %s, the usual times hold", async (name) => {
  expect((await workOn(name).conversations(0)).turns[0].pacedMs).toBe(0);
  expect(await limitsOn(name)).toEqual({ maxResultChars: Infinity, maxSteps: 21 });
});
