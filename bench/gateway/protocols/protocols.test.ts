// A conversation in each protocol, as a small client would hold it, against the other two.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../../../testing/cli.ts";
import { imported, jsonLines } from "../../../testing/traffic.ts";
import { post } from "../../../testing/upstream.ts";
import { readRecording } from "../../traffic/recording.ts";
import { ResponseMeter } from "../../traffic/response.ts";
import { startRecording } from "../../traffic/writer.ts";
import { LiveProvider } from "../backends/live.ts";
import { Recorder } from "../backends/recorder.ts";
import { Replay } from "../backends/replay.ts";
import { simulator } from "../backends/simulator.ts";
import { startStandalone } from "../standalone.ts";
import { createProtocols } from "./index.ts";

const SYSTEM = "Help with orders.";
const tool = { name: "find", parameters: { type: "object" } };
const user = (content) => ({ role: "user", content });

/** Each gives a request from the steps so far. A step is a cue, or a reply with the text of its response. */
const CLIENTS = {
  "/chat/completions": (steps) => ({
    stream_options: { include_usage: true },
    tools: [{ type: "function", function: tool }],
    messages: [
      { role: "system", content: SYSTEM },
      ...steps.flatMap(({ cue, text, toolCalls: [call] = [] }) => {
        if (!call) return cue ? user(cue) : { role: "assistant", content: text };
        const made = { role: "assistant", tool_calls: [{ id: call.id, function: call }] };
        return [made, { role: "tool", tool_call_id: call.id, content: "Here." }];
      }),
    ],
  }),
  "/messages": (steps) => ({
    max_tokens: 99,
    system: SYSTEM,
    tools: [{ name: tool.name, input_schema: tool.parameters }],
    messages: steps.flatMap(({ cue, text, toolCalls: [call] = [] }) => {
      if (!call) return cue ? user(cue) : { role: "assistant", content: text };
      const use = {
        type: "tool_use",
        id: call.id,
        name: call.name,
        input: JSON.parse(call.arguments),
      };
      return [
        { role: "assistant", content: [use] },
        user([{ type: "tool_result", tool_use_id: call.id, content: "Here." }]),
      ];
    }),
  }),
  "/responses": (steps) => {
    const { cue, toolCalls } = steps.at(-1);
    return {
      instructions: SYSTEM,
      tools: [{ type: "function", ...tool }],
      previous_response_id: steps
        .findLast((step) => step.response)
        ?.response.match(/resp_[\w-]+/)[0],
      input: cue ?? [{ type: "function_call_output", call_id: toolCalls[0].id, output: "Here." }],
    };
  },
};

const script = ({ messages }) =>
  messages.at(-1).role === "user"
    ? { reasoning: "I should look.", calls: [{ name: "find", args: { step: messages.length } }] }
    : { text: `It came after ${messages.length} messages.` };

async function start(settings) {
  const gateway = await startStandalone(settings);
  onTestFinished(gateway.close);
  return gateway;
}

async function converse({ baseUrl }, path, stream) {
  const protocol = createProtocols().find((one) => one.path === path);
  const [steps, said, log] = [[], [], []];
  for (const cue of ["Where is order 7?", undefined, "And order 8?", undefined]) {
    if (cue) steps.push({ cue });
    const request = { model: "m", stream, ...CLIENTS[path](steps) };
    const { text: response } = await post(baseUrl + path, request);
    const meter = new ResponseMeter(
      protocol.replyReader(() => undefined),
      200,
      stream,
    );
    meter.feed(response, 0);
    const { message, reasoning = "" } = meter.end().reply;
    steps.push({ ...message, response });
    said.push(reasoning + message.text + (message.toolCalls[0]?.arguments ?? ""));
    log.push({ request, response });
  }
  return { said, log };
}

const FORMS = Object.keys(CLIENTS).flatMap((path) => [false, true].map((stream) => [path, stream]));

test.each(FORMS)(
  "%s, streamed %s, is recorded and imported, and replays in every form",
  async (...form) => {
    const model = await start({
      backend: simulator({ profile: "instant", seed: 1, scripts: [script] }),
    });
    const path = join(tempFolder(), "r.jsonl");
    startRecording(path, {});
    const recorder = new Recorder(path);
    const provider = new LiveProvider({ endpoint: { baseUrl: model.baseUrl }, cap: {} });
    const gateway = await start({
      backend: provider.backend(recorder.addToConversation),
      passOn: provider.passOn,
    });
    const { said, log } = await converse(gateway, ...form);
    expect(said).toEqual([
      'I should look.{"step":1}',
      "It came after 3 messages.",
      'I should look.{"step":5}',
      "It came after 7 messages.",
    ]);
    const { usage } = model.statement();
    expect(gateway.statement().usage).toEqual(usage);

    const logged = imported(jsonLines(log));
    for (const totals of [recorder.writer.totals, logged.totals]) {
      expect(totals).toEqual({
        conversations: 1,
        turns: 2,
        calls: 4,
        toolCalls: 2,
        inputTokens: usage.input,
      });
    }
    for (const recording of [readRecording(path), logged.recording]) {
      const replaying = await start({
        backend: simulator({ profile: "instant", seed: 1, replay: new Replay(recording) }),
      });
      for (const other of FORMS) expect((await converse(replaying, ...other)).said).toEqual(said);
      expect(replaying.statement().usage.input).toBe(usage.input * FORMS.length);
    }
  },
);

test("logged calls that cannot be taken are counted by their reason", () => {
  const output = [
    { type: "message", role: "assistant", content: [{ type: "output_text", text: "Hi" }] },
  ];
  const response = { id: "resp_1", object: "response", output };
  const { totals, skipped } = imported(
    jsonLines([
      { request: { model: "m", input: "Hello" }, response },
      { request: { model: "m", input: "More", previous_response_id: "resp_0" }, response },
      { request: { model: "m", input: "Hello" }, response: { data: [] } },
      { request: { model: "m", input: "Hello" }, response: { error: { message: "No." } } },
    ]),
  );
  expect(totals.calls).toBe(1);
  expect(skipped.lines().join()).toMatch(/earlier response.*embeddings.*failed/);
});
