// Each engine against a provider that does what the script never would.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider, status } from "../../../../loops/conformance/mock-provider.ts";
import { idPrefixFor } from "../../../../shared/patterns/patterns.ts";
import { ROLES, SYSTEM_PROMPTS } from "../../../../shared/patterns/roles.ts";
import { loadLoop, loadWorkload } from "../../../registry.ts";
import { LADDER } from "./plan.ts";

const textOf = ({ content }) => (typeof content === "string" ? content : content[0].text);
const PLAN = "Here you are:\n1. one\n2) two\n- three\n4、four\n5. five";

/** Holds each caller until all have come, which only concurrent branches can. The first leaves last. */
function barrier(size) {
  const { promise, resolve } = Promise.withResolvers();
  let arrived = 0;
  return async () => {
    const place = ++arrived;
    if (place === size) resolve();
    await promise;
    await sleep(10 * (size - place));
  };
}

describe.each(LADDER)("%s", (name) => {
  async function play(pattern, answers, options = {}) {
    const asked = [];
    const provider = await startMockProvider([
      async (response, request) => {
        const [system, user, ...rest] = request.body.messages;
        const role = ROLES.find((known) => SYSTEM_PROMPTS[known] === textOf(system));
        const prompt = textOf(user).split("\n").slice(3).join("\n");
        asked.push({ role, prompt, tools: request.body.tools?.length ?? 0, rest });
        const given = answers[role] ?? `by the ${role}`;
        const answer = typeof given === "string" ? given : await given(prompt, rest);
        return (typeof answer === "string" ? reply({ text: answer }) : answer)(response, request);
      },
    ]);
    const loop = (await loadLoop(name))({ baseUrl: provider.baseUrl, model: "m" });
    onTestFinished(() => loop.close().then(provider.close));
    const run = (await loadWorkload("patterns", name))(loop, { hiddenNames: [] });
    const outcome = await run({ id: `${idPrefixFor(pattern, "t")}-1`, number: 0, ...options });
    return { ...outcome, asked, roles: asked.map(({ role }) => role) };
  }

  test("a chain hands each reply to the next node", async () => {
    const { asked, transcript } = await play("chaining", { planner: "1. one\n2. two" });
    expect(asked[1].prompt).toContain("one\ntwo");
    expect(asked[2].prompt).toContain("by the writer");
    expect(transcript).toEqual({ briefing: "by the editor" });
  });

  test.each([
    ["**Environment**, not economy.", "environment"],
    ["economy", "economy"],
    ["__proto__", "general"],
  ])("the router's %j leads to the %s desk alone", async (router, desk) => {
    expect((await play("routing", { router })).roles).toEqual(["router", desk]);
  });

  test("branches run side by side, and join once and in order", async () => {
    const together = barrier(3);
    const { asked } = await play("parallel", { panellist: (text) => together().then(() => text) });
    expect(asked.slice(3)).toMatchObject([
      { prompt: "Notes:\nAngle: benefits\nAngle: costs\nAngle: risks" },
    ]);
  });

  test("the plan decides how many workers run, up to a bound", async () => {
    const together = barrier(4);
    const researcher = (text) => together().then(() => text.replace("Question: ", ""));
    const { asked } = await play("orchestrator", { planner: PLAN, researcher });
    expect(asked.slice(5)).toMatchObject([{ prompt: "Notes:\none\ntwo\nthree\nfour" }]);
    const { roles } = await play("orchestrator", { planner: "I would rather not." });
    expect(roles).toEqual(["planner", "researcher", "summariser"]);
  });

  test("each step of a plan sees what the earlier ones found", async () => {
    const researcher = (text) => `found ${/Question: (\w+)/.exec(text)[1]}`;
    const { asked } = await play("plan-execute", { planner: PLAN, researcher });
    expect(asked[3].prompt).toBe("Question: three\n\nFound so far:\nfound one\nfound two");
    expect(asked).toHaveLength(6);
  });

  test.each([
    ["**Accepted.**", 1],
    ["Not ACCEPTED yet.", 3],
  ])("a reviewer that says %j is shown %i drafts", async (reviewer, drafts) => {
    const { roles, asked, transcript } = await play("evaluator", { reviewer });
    expect(roles).toEqual(Array(drafts).fill(["writer", "reviewer"]).flat());
    expect(asked.filter(({ prompt }) => prompt.includes(reviewer))).toHaveLength(drafts - 1);
    expect(transcript).toEqual({ briefing: "by the writer" });
  });

  const search = reply({ calls: [{ name: "search_evidence", args: { query: "nuclear" } }] });

  test("the summariser gets the gatherer's notes, and not its searches or its tool", async () => {
    const gatherer = (_, rest) => (rest.length === 0 ? search : "the notes");
    const { asked } = await play("sub-agents", { gatherer });
    expect(asked[1].rest.at(-1).content).toContain("[nuclear-power");
    expect(asked[2]).toEqual({
      role: "summariser",
      prompt: "Notes:\nthe notes",
      tools: 0,
      rest: [],
    });
  });

  test("an agent that never answers ends the graph at its own step limit", async () => {
    const { stop, roles } = await play("sub-agents", { gatherer: () => search });
    expect([stop, roles]).toEqual(["max_steps", Array(6).fill("gatherer")]);
  });

  test.each([/costs/, /Angle/])(
    "failed branches %s end the run with their cause",
    async (which) => {
      const together = barrier(3);
      const refusal = status(400, { error: { message: "no such model" } });
      const panellist = (text) => together().then(() => (which.test(text) ? refusal : "fine"));
      const { stop, error, roles, transcript } = await play("parallel", { panellist });
      expect([stop, transcript.briefing]).toEqual(["error", null]);
      expect(error).toContain("no such model");
      expect(roles).not.toContain("summariser");
    },
  );

  test("an abort ends every branch", async () => {
    const controller = new AbortController();
    const together = barrier(3);
    const panellist = () => together().then(() => () => controller.abort());
    const { stop } = await play("parallel", { panellist }, { signal: controller.signal });
    expect(stop).toBe("aborted");
  });
});
