import { describe, expect, onTestFinished, test } from "vitest";
import { pick, seededRandom } from "../../../shared/random.ts";
import { keepWatch } from "../../../shared/workloads/context.ts";
import { loadLoop, loadWorkload } from "../../registry.ts";
import { simulator } from "../backends/simulator.ts";
import { startStandalone } from "../standalone.ts";

const WORDS = "ship cargo tide left came port after before north slow full crane berth".split(" ");

function prose(seed, words) {
  const random = seededRandom(String(seed));
  return Array.from({ length: words }, (_, i) => pick(WORDS, random) + (i % 12 ? "" : ".\n")).join(
    " ",
  );
}

const RULES = prose("rules", 1500);
const TOOLS = ["read", "write", "list"].map((name) => ({
  type: "function",
  function: { name, description: prose(name, 60), parameters: { type: "object" } },
}));
const system = (content) => ({ role: "system", content });
const user = (content) => ({ role: "user", content });
const marked = (message) => ({
  ...message,
  content: [{ type: "text", text: message.content, cache_control: { type: "ephemeral" } }],
});
const time = (call) => `Now: 2026-03-04T10:15:${10 + call}Z`;
const range = (length) => Array.from({ length }, (_, index) => index);

async function start(cache = "openai", profile = "instant") {
  const backend = simulator({ profile, seed: 1, cache });
  const gateway = await startStandalone({ backend, cache });
  onTestFinished(gateway.close);

  async function send(body) {
    const response = await fetch(`${gateway.baseUrl}/chat/completions`, {
      method: "POST",
      body: JSON.stringify({ model: "gpt-4o", ...body }),
    });
    const reply = await response.json();
    expect(reply.error).toBeUndefined();
    return reply.choices[0].message;
  }

  /** Four turns of two calls. `shape` gives what is sent of the history, and with what. */
  async function converse(shape = () => ({}), id = 0) {
    const history = [user(`Task ${id}: ${prose(id, 100)}`)];
    for (const call of range(8)) {
      const { head = [system(RULES)], tools = TOOLS, shown = history } = shape(call, history);
      const reply = await send({ tools, messages: [...head, ...shown] });
      const [made] = reply.tool_calls ?? [];
      const result = { role: "tool", tool_call_id: made?.id, content: prose(call, 400) };
      history.push(reply, made ? result : user("Go on."));
    }
  }
  return { ...gateway, send, converse, causes: () => gateway.statement().causes };
}

const withMarkers = (history) => history.with(-1, marked(history.at(-1)));

const MISTAKES = [
  [
    "a timestamp that opens the system prompt",
    "systemChanged",
    "messages[0] (system)",
    (call) => ({ head: [system(`${time(call)}\n${RULES}`)] }),
  ],
  [
    "a timestamp that ends it",
    "systemChanged",
    "messages[0] (system)",
    (call) => ({ head: [system(`${RULES}\n${time(call)}`)] }),
  ],
  [
    "a second system message that changes",
    "systemChanged",
    "messages[1] (system)",
    (call) => ({ head: [system(RULES), system(`Mood: ${WORDS[call]}`)] }),
  ],
  [
    "reordered tools",
    "toolsReordered",
    /^tools\[1\] \((list|write)\)$/,
    (call) => ({ tools: call === 5 ? [TOOLS[0], TOOLS[2], TOOLS[1]] : TOOLS }),
  ],
  [
    "a tool that goes",
    "toolsChanged",
    "tools[2] (list)",
    (call) => ({ tools: call < 4 ? TOOLS : TOOLS.slice(0, 2) }),
  ],
  [
    "a tool that comes",
    "toolsChanged",
    "tools[2] (list)",
    (call) => ({ tools: call < 4 ? TOOLS.slice(0, 2) : TOOLS }),
  ],
  [
    "a sliding window",
    "historyDropped",
    /^messages\[1\] /,
    (_, history) => ({ shown: history.length > 6 ? history.slice(-6) : history }),
  ],
  [
    "a window that keeps the task",
    "historyDropped",
    /^messages\[2\] /,
    (_, history) => ({ shown: [history[0], ...history.slice(1).slice(-6)] }),
  ],
  [
    "a timestamp before the first message's document",
    "historyEdited",
    "messages[1] (user)",
    (call, history) => ({ shown: history.with(0, user(`${time(call)}\n${prose("paper", 900)}`)) }),
  ],
  [
    "a cleared tool result",
    "historyEdited",
    "messages[3] (tool)",
    (call, history) => ({
      shown: call < 5 ? history : history.with(2, { ...history[2], content: "cleared" }),
    }),
  ],
];

describe.each(["openai", "explicit", "blocks"])("on the %s cache", (cache) => {
  const marking = (shape) => (call, history) => {
    const { head = [system(RULES)], shown = history, ...rest } = shape(call, history);
    return cache === "explicit"
      ? { ...rest, head: withMarkers(head), shown: withMarkers(shown) }
      : { ...rest, head, shown };
  };

  test.each(MISTAKES)("%s is named, among clean conversations", async (_, cause, place, shape) => {
    const { converse, causes } = await start(cache);
    const other = marking(() => ({ head: [system(prose("other", 1500))] }));
    await Promise.all([converse(marking(shape)), converse(other, 1), converse(other, 2)]);
    expect(causes().map((group) => group.cause)).toEqual([cause]);
    for (const miss of causes()[0].misses) expect(miss.place).toMatch(place);
  });

  test("conversations that share a system prompt have no miss, even in a cold burst", async () => {
    const { converse, statement } = await start(cache, "fast");
    await Promise.all(
      range(12).map((id) =>
        converse(
          marking(() => ({})),
          id,
        ),
      ),
    );
    expect(statement()).toMatchObject({ calls: 96, causes: [] });
  });

  test.each(["handwritten", "langgraph"])("debates on %s have no miss", async (name) => {
    const { baseUrl, statement } = await start(cache);
    const loop = (await loadLoop(name))({ baseUrl, model: "m", breakpoints: cache === "explicit" });
    onTestFinished(() => loop.close());
    const debate = (await loadWorkload("debate"))(loop, { hiddenNames: [] });
    await Promise.all(range(4).map((number) => debate({ id: `a${number}`, number })));
    await debate({ id: "b", number: 0 });
    expect(statement()).toMatchObject({ calls: 100, causes: [] });
    expect(statement().cacheHitRate).toBeGreaterThan(0.5);
  });
});

test("the loss is what the same conversation reads without the mistake", async () => {
  const [clean, stamped] = [await start(), await start()];
  await clean.converse(() => ({ head: [system(`${time(0)}\n${RULES}`)] }));
  await stamped.converse((call) => ({ head: [system(`${time(call)}\n${RULES}`)] }));
  const [good, bad] = [clean.statement(), stamped.statement()];
  const [{ count, lostTokens, lostCost, misses }] = bad.causes;
  expect(count).toBe(7);
  expect(lostTokens / (good.usage.cacheRead - bad.usage.cacheRead)).toBeCloseTo(1, 1);
  expect(lostCost / (bad.cost - good.cost)).toBeCloseTo(1, 1);
  expect(misses[2]).toMatchObject({
    request: 4,
    closestRequest: 3,
    excerpts: {
      closest: expect.stringContaining(time(2)),
      request: expect.stringContaining(time(3)),
    },
  });
});

test("a timestamp and an order of tools are seen across single requests", async () => {
  const { send, causes } = await start();
  for (const id of range(3))
    await send({ messages: [system(`${time(id)} ${RULES}`), user(`Q${id}`)] });
  for (const tools of [TOOLS, TOOLS.toReversed()]) {
    await send({ tools, messages: [system(RULES), user(tools[0].function.name)] });
  }
  expect(causes()).toMatchObject([
    { cause: "systemChanged", count: 2 },
    { cause: "toolsReordered", misses: [{ place: "tools[0] (list)" }] },
  ]);
});

test.each([
  ["none at all", () => ({}), "messages[1] (user)"],
  [
    "one on a tool, which the simulator ignores",
    () => ({
      tools: TOOLS.map((tool) => ({ ...tool, cache_control: { type: "ephemeral" } })),
      head: [{ ...system(RULES), cache_control: { type: "ephemeral" } }],
    }),
    "messages[1] (user)",
  ],
  [
    "one on the system prompt alone",
    () => ({ head: [marked(system(RULES))] }),
    "messages[1] (user)",
  ],
])("breakpoints are missing with %s", async (_, shape, place) => {
  const { converse, causes } = await start("explicit");
  await converse(shape);
  expect(causes()).toMatchObject([{ cause: "breakpointsMissing", count: 7 }]);
  expect(causes()[0].misses[0]).toMatchObject({ request: 2, closestRequest: 1, place });
});

test("different agents, a hand-over and another model are no misses", async () => {
  const { converse, send, causes } = await start();
  for (const role of ["a writer", "a critic", "agent 1", "agent 2"]) {
    await converse(() => ({ head: [system(`You are ${role}. ${RULES}`)] }));
  }
  await converse((call) => ({ head: [system(prose(call < 4 ? "first" : "second", 1500))] }), 1);
  for (const id of range(2)) {
    await send({ model: `m${id}`, messages: [system(`${time(id)} ${RULES}`), user("Hello")] });
  }
  expect(causes()).toEqual([]);
});

test("what no cache would have served is no miss", async () => {
  const stamped = (text, id) => ({ messages: [system(`${time(id)} ${text}`), user("Hello")] });
  const [short, none, burst] = [
    await start(),
    await start("none"),
    await start("openai", "hosted"),
  ];
  for (const id of range(3)) {
    await short.send(stamped(prose(0, 500), id));
    await none.send(stamped(RULES, id));
  }
  await Promise.all(range(3).map((id) => burst.send(stamped(RULES, id))));
  expect([short, none, burst].flatMap(({ causes }) => causes())).toEqual([]);
});

test("a loop's own summary is shown apart from the avoidable misses", async () => {
  const { baseUrl, statement } = await start();
  const loop = (await loadLoop("handwritten"))({ baseUrl, model: "m" });
  onTestFinished(() => loop.close());
  const context = { strategy: "summarise", maxTokens: 4000 };
  await keepWatch(loop, { id: "w", seed: 1, days: 9, keepReasoning: true, context });
  expect(statement()).toMatchObject({ causes: [], summaries: { count: 1 } });
});

const summary = (call) => `So far: ${prose(`summary ${call}`, 30)}`;

test.each([
  [
    "once, as a message",
    [],
    (call, history) => call > 4 && { shown: [user(summary(5)), ...history.slice(5)] },
  ],
  [
    "once, in the system prompt",
    [],
    (call, history) =>
      call > 4 && { head: [system(`${RULES}\n${summary(5)}`)], shown: history.slice(5) },
  ],
  [
    "in every call",
    ["historyDropped"],
    (call, history) => call > 3 && { shown: [user(summary(call)), ...history.slice(-6)] },
  ],
  [
    "by a note that only counts",
    ["historyDropped"],
    (call, history) =>
      call > 3 && { shown: [user(`${call > 5 ? 7 : 3} cut.`), ...history.slice(call > 5 ? 7 : 3)] },
  ],
])("a history that is summarised %s has the avoidable causes %j", async (_, expected, shape) => {
  const { converse, statement } = await start();
  await converse((call, history) => shape(call, history) || {});
  expect(statement().causes.map(({ cause }) => cause)).toEqual(expected);
  expect(statement().summaries.count).toBe(1);
});

describe("on Anthropic's API", () => {
  async function startMessages(profile) {
    const gateway = await startStandalone({ backend: simulator({ profile, seed: 1 }) });
    onTestFinished(gateway.close);
    const send = (fields) =>
      fetch(`${gateway.baseUrl}/messages`, {
        method: "POST",
        body: JSON.stringify({ model: "claude-sonnet-4-5", max_tokens: 500, ...fields }),
      });
    return { send, ledger: async () => (await fetch(new URL("/ledger", gateway.baseUrl))).json() };
  }

  test("a timestamp and missing markers are both named", async () => {
    const { send, ledger } = await startMessages("instant");
    const messages = [];
    for (const call of range(3)) {
      messages.push(user(prose(call, 50)));
      const { content } = await (await send({ system: `${time(call)} ${RULES}`, messages })).json();
      messages.push({ role: "assistant", content });
    }
    expect(JSON.stringify((await ledger()).causes)).toMatch(
      /^(?=.*systemChanged)(?=.*breakpointsMissing)/,
    );
  });

  test("an entry is read once the response that wrote it has begun", async () => {
    const { send } = await startMessages("chat");
    const messages = [marked(user(RULES))];
    const first = (await send({ messages, stream: true })).body.getReader();
    await first.read();
    const { usage } = await (await send({ messages })).json();
    expect(usage.cache_read_input_tokens).toBeGreaterThan(1_000);
    await first.cancel();
  });
});
