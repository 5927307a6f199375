// What `gateway --record` and `gateway --recording` make of the calls of an agent's several parts.
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../testing/cli.ts";
import { startProvider } from "../../testing/provider.ts";
import { imported, jsonLines, startGateway, supportChat, user } from "../../testing/traffic.ts";
import { json, post, startUpstream } from "../../testing/upstream.ts";
import { readRecording } from "./recording.ts";
import { turnsOf } from "./turns.ts";

const system = (content) => ({ role: "system", content });
const NO_TOOLS = { tools: undefined };

test("passing traffic keeps each guard's call in its turn", async () => {
  const [{ flags }, cwd] = [await startProvider(), tempFolder()];
  const gateway = await startGateway([...flags.slice(0, 2), "--record", "r.jsonl"], { cwd });
  const asGuard = { ...NO_TOOLS, response_format: { type: "json_object" } };
  for (const order of ["A1", "B2", "C3"]) {
    const history = [system("Help with orders.")];
    for (const text of [`Where is my order ${order}?`, `Please cancel ${order} then.`]) {
      await gateway.ask([system("Judge whether this is safe."), user(text)], asGuard);
      history.push(user(text));
      history.push((await gateway.ask(history, NO_TOOLS)).message);
    }
  }
  expect((await gateway.stop()).stderr).toContain("3 conversations, with 6 turns, 12 calls");
  const turns = readRecording(join(cwd, "r.jsonl")).conversations.flatMap(turnsOf);
  expect(turns.map(({ places, answer }) => [places.length, answer.slice(0, 5)])).toEqual(
    Array(6).fill([2, "Reply"]),
  );
});

test("a title call and a bare word that many share get no recorded reply", async () => {
  const chats = ["A1", "B2", "C3"].map((order) => supportChat(order));
  const { path } = imported(jsonLines(chats.map((messages) => ({ messages })))).recording;
  const gateway = await startGateway(["--recording", path]);
  const [opening, question] = chats[1];
  const title = await gateway.ask([user(`Write a title for: ${question.content}`)], NO_TOOLS);
  expect(title.message.tool_calls).toBeUndefined();
  await gateway.ask([system("Is this safe? Say so."), question], NO_TOOLS);
  await gateway.ask([opening, user("Yes, please.")]);
  const own = await gateway.ask([opening, question]);
  expect(own.message.tool_calls[0].function.arguments).toContain("B2");
  expect(await gateway.ledger()).toMatchObject({ calls: 4, unmatchedCalls: 3, answers: 0 });
});

const done = { status: "completed" };
const ITEMS = [
  { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "c2VhbGVk" },
  { type: "function_call", call_id: "a", namespace: "crm", name: "find", arguments: "{}", ...done },
  { type: "custom_tool_call", call_id: "b", name: "sql", input: "SELECT 1", ...done },
  {
    type: "apply_patch_call",
    call_id: "c",
    operation: { type: "delete_file", path: "x" },
    ...done,
  },
];
const BLOCKS = [
  { type: "thinking", thinking: "Let me see.", signature: "c2lnbmVk" },
  { type: "redacted_thinking", data: "aGlkZGVu" },
  { type: "text", text: "It is on its way." },
];
const reasoned = {
  input_tokens: 9,
  output_tokens: 90,
  output_tokens_details: { reasoning_tokens: 64 },
};

test.each([
  [
    "/responses",
    { input: "Where is my parcel now?", tools: [{ type: "function", name: "find" }] },
    { object: "response", output: ITEMS, usage: reasoned, ...done },
  ],
  [
    "/messages",
    { messages: [user("Where is my parcel now?")], max_tokens: 200 },
    {
      type: "message",
      content: BLOCKS,
      stop_reason: "end_turn",
      usage: { input_tokens: 9, output_tokens: 90 },
    },
  ],
])("a reply on %s comes back as it was recorded", async (path, request, reply) => {
  const [{ origin }, cwd] = [await startUpstream(json(reply)), tempFolder()];
  const body = { model: "m", ...request };
  const recorder = await startGateway(["--base-url", `${origin}/v1`, "--record", "r.jsonl"], {
    cwd,
  });
  await post(recorder.baseUrl + path, body);
  await recorder.stop();
  const { baseUrl } = await startGateway(["--recording", "r.jsonl"], { cwd });
  expect(JSON.parse((await post(baseUrl + path, body)).text)).toMatchObject(reply);
  const { text } = await post(baseUrl + path, { ...body, stream: true });
  expect(text).toMatch(/"namespace":"crm".*SELECT 1.*delete_file|c2lnbmVk.*aGlkZGVu/s);
});
