import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { simulator } from "../../backends/simulator.ts";
import { startStandalone } from "../../standalone.ts";
import { ResponseStore } from "./store.ts";

const parameters = {
  type: "object",
  properties: { days: { type: "integer", minimum: 3 } },
  required: ["days"],
};
const tools = [{ type: "function", name: "forecast", parameters }];
const user = (content) => ({ role: "user", content });
const resultOf = ({ output }) => ({
  type: "function_call_output",
  call_id: output.at(-1).call_id,
  output: "Dry.",
});

async function start() {
  const gateway = await startStandalone({ backend: simulator({ profile: "instant", seed: 1 }) });
  onTestFinished(gateway.close);
  const { responses } = new OpenAI({ baseURL: gateway.baseUrl, apiKey: "none", maxRetries: 0 });
  return {
    ...gateway,
    responses,
    create: (fields) => responses.create({ model: "m", tools, ...fields }),
  };
}

test("a history has the same tokens sent whole, by references and by the previous response", async () => {
  const { create, responses } = await start();
  const settings = { instructions: "Be brief.", reasoning: { summary: "auto" } };
  const first = await create({ ...settings, input: "Rain?" });
  expect(first.output).toMatchObject([
    { type: "reasoning" },
    { name: "forecast", arguments: '{"days":3}' },
  ]);
  const references = first.output.map(({ id }, at) =>
    at ? { id } : { type: "item_reference", id },
  );
  const chained = { previous_response_id: first.id, input: [resultOf(first)] };
  const forms = [
    { input: [user("Rain?"), ...first.output, resultOf(first)] },
    { input: [user("Rain?"), ...references, resultOf(first)] },
    chained,
  ];
  const replies = await Promise.all(forms.map((form) => create({ ...settings, ...form })));
  const { input_tokens } = await responses.inputTokens.count({
    model: "m",
    tools,
    ...settings,
    ...chained,
  });
  expect(input_tokens).toBeGreaterThan(first.usage.input_tokens);
  for (const reply of replies) {
    expect(reply).toMatchObject({
      usage: { input_tokens },
      output_text: expect.stringContaining("simulated"),
    });
  }
  expect((await create(chained)).usage.input_tokens).toBeLessThan(input_tokens);
});

test("a conversation keeps its history", async () => {
  const { create } = await start();
  const first = await create({ conversation: "conv_1", input: "Rain?" });
  const next = { input: [resultOf(first)] };
  expect((await create({ ...next, conversation: { id: "conv_1" } })).output_text).toContain(
    "simulated",
  );
  await expect(create({ ...next, conversation: "conv_2" })).rejects.toThrow("answers no open call");
});

test("a stream builds the plain reply in OpenAI's own client, in the format that was asked for", async () => {
  const { create, responses } = await start();
  const format = { type: "json_schema", name: "f", schema: parameters };
  const fields = {
    model: "m",
    tools,
    tool_choice: "none",
    input: "Rain?",
    text: { format },
    reasoning: { effort: "low" },
  };
  const stream = responses.stream(fields);
  const seen = await Array.fromAsync(stream);
  expect(seen.map((event) => event.sequence_number)).toEqual([...seen.keys()]);
  expect(
    seen
      .flatMap(({ type, delta }) => (type === "response.output_text.delta" ? delta : []))
      .join(""),
  ).toBe('{"days":3}');
  const { usage, output_text } = await create(fields);
  expect(output_text).toBe('{"days":3}');
  expect(await stream.finalResponse()).toMatchObject({
    usage,
    output: [{ type: "reasoning" }, { type: "message" }],
  });
});

test("media, hosted tools and their items are accepted, and a result may come late", async () => {
  const { create } = await start();
  const reply = await create({
    tools: [{ type: "web_search" }, { type: "custom", name: "shell" }],
    max_output_tokens: 3,
    input: [
      user([
        { type: "input_image", image_url: `data:image/png;base64,${"QUJD".repeat(250_000)}` },
        { type: "input_file", file_id: "f" },
      ]),
      {
        type: "web_search_call",
        id: "ws",
        status: "completed",
        action: { type: "search", query: "q" },
      },
      { type: "custom_tool_call", call_id: "c", name: "shell", input: "ls" },
      { role: "developer", content: "Hurry." },
      { type: "custom_tool_call_output", call_id: "c", output: "a.txt" },
    ],
  });
  expect(reply).toMatchObject({
    status: "incomplete",
    incomplete_details: { reason: "max_output_tokens" },
  });
  expect(reply.usage.input_tokens).toBeLessThan(20_000);
});

test("what OpenAI refuses is refused, and is in the ledger", async () => {
  const { create, statement } = await start();
  const unstored = await create({ input: "Rain?", store: false });
  const cases = [
    [{ previous_response_id: unstored.id, input: "And?" }, 400, "previous_response_not_found"],
    [{ input: [{ type: "item_reference", id: unstored.output[0].id }] }, 404, "item_not_found"],
    [{ input: [user("Rain?"), resultOf(unstored)] }, 400, "invalid_tool_results"],
    [{ input: [user("Rain?"), ...unstored.output] }, 400, "invalid_tool_results"],
    [{ input: [{ role: "robot", content: "" }] }, 400, "invalid_request"],
    [{ input: [] }, 400, "missing_required_parameter"],
  ];
  for (const [fields, status, code] of cases)
    await expect(create(fields)).rejects.toMatchObject({ status, code });
  expect(statement().failedCalls).toBe(cases.length);
});

test("a miss is placed where the request has it", async () => {
  const { create, statement } = await start();
  for (const second of [1, 2])
    await create({ instructions: `10:15:0${second}${" word".repeat(2000)}`, input: "Hi" });
  expect(statement().causes).toMatchObject([
    { cause: "systemChanged", misses: [{ place: "instructions" }] },
  ]);
});

test("the store forgets what was unused for longest, and keeps a chain that is in use", () => {
  const store = new ResponseStore();
  function add(id, previous, content) {
    const request = {};
    store.expect(request, { previous, items: [user(content)] });
    store.add(request, { id, output: [] });
  }
  add("first", undefined, "a");
  add("second", "first", "b");
  for (let number = 0; number < 60; number++) {
    add(`large ${number}`, undefined, "x".repeat(2 ** 20));
    expect(store.history("second")).toEqual([user("a"), user("b")]);
  }
  expect(() => store.history("large 0")).toThrow("not found");
  expect(store.history("large 59")).toHaveLength(1);
});

test("a stored prompt can stand for the model and the input", async () => {
  const { responses } = await start();
  expect((await responses.create({ prompt: { id: "pmpt_1" } })).output_text).toContain("simulated");
  await expect(responses.create({ input: "Hi" })).rejects.toThrow("no model");
});
