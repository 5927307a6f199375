import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { describe, expect, it, onTestFinished } from "vitest";
import { userMessage } from "../../shared/agent/messages.ts";
import { CONVERSATION_HEADER } from "../../shared/model/endpoint.ts";
import {
  echo,
  observations,
  outline,
  play,
  shownText,
  stage,
  toolOf,
} from "../conformance/harness.ts";
import {
  chunk,
  DONE,
  event,
  events,
  type Responder,
  status,
  unfinished,
} from "../conformance/mock-provider.ts";
import { createLoop } from "./langgraph-default.ts";

let completions = 0;

/** With an id of its own, since the graph overwrites a message whose id it has seen. */
function reply(
  content: string,
  call?: { name: string; arguments: string },
  finish = "stop",
): Responder {
  return (response, request) => {
    const id = `reply-${++completions}`;
    const tool_calls = call && [{ index: 0, id: `${id}-call`, type: "function", function: call }];
    const message = { role: "assistant", content, tool_calls };
    const usage = {
      prompt_tokens: 100,
      completion_tokens: 10,
      prompt_tokens_details: { cached_tokens: 64 },
    };
    const respond = request.body.stream
      ? events(
          ...[chunk(message), chunk({}, finish), event({ id: "mock", choices: [], usage })].map(
            (text) => text.replace('"id":"mock"', `"id":"${id}"`),
          ),
          DONE,
        )
      : status(200, { id, choices: [{ index: 0, message, finish_reason: finish }], usage });
    return respond(response, request);
  };
}

const ANSWER = reply("The answer.");
const CALL_ECHO = reply("", { name: "echo", arguments: '{"text":"hi"}' });

describe.each([false, true])("langgraph-default, stream: %s", (stream) => {
  const subject = { name: "langgraph-default", createLoop, stream };

  it("reports a tool round as messages, events and usage", async () => {
    const { result, events, requests } = await play(subject, [CALL_ECHO, ANSWER]);
    expect(result).toMatchObject({
      stop: "answer",
      text: "The answer.",
      modelCalls: 2,
      toolCalls: 1,
      usage: { input: 200, output: 20, cacheRead: 128, cacheWrite: null },
    });
    expect(observations(result)).toEqual(["hi"]);
    expect(outline(events)).toBe("step reply tool_call tool_result step reply end");
    expect(shownText(events)).toBe(stream ? "The answer." : "");
    expect(requests.map(({ body }) => body.stream)).toEqual([stream, stream]);
  });

  it("sends the output limit, which a capped run needs, and the other fields", async () => {
    const body = { max_tokens: 77, enable_thinking: false };
    const { requests } = await play(subject, [ANSWER], { endpoint: () => ({ body }) });
    expect(requests[0]?.body).toMatchObject(body);
  });

  it("connects to the endpoint and to nothing else", async () => {
    const hosts = new Set<string>();
    const note = (message: unknown): void => {
      hosts.add(new URL((message as { request: { origin: string } }).request.origin).hostname);
    };
    subscribe("undici:request:create", note);
    onTestFinished(() => void unsubscribe("undici:request:create", note));
    await play(subject, [CALL_ECHO, ANSWER]);
    expect([...hosts]).toEqual(["127.0.0.1"]);
  });

  it("names each of several concurrent runs in its requests, retries included", async () => {
    const { run, requests } = await stage(subject, [status(500, {}), ANSWER]);
    const keys = ["a", "b", "c"];
    await Promise.all(keys.map((key) => run({ key, messages: [userMessage(key)] })));
    expect(requests).toHaveLength(4);
    for (const { headers, body } of requests) {
      expect(headers[CONVERSATION_HEADER]).toBe(body.messages[1]?.content);
    }
  });

  it("goes on from the history of an earlier run", async () => {
    const { result, run, requests } = await play(subject, [CALL_ECHO, ANSWER]);
    const next = await run({ messages: [...result.history, userMessage("And now?")] });
    expect(next.added).toHaveLength(1);
    expect(requests[2]?.body.messages.slice(0, 4)).toEqual(requests[1]?.body.messages);
  });

  it.each([
    { maxSteps: undefined, calls: 13 },
    { maxSteps: 15, calls: 15 },
  ])("stops an endless model after $calls calls when the cap is $maxSteps", async (cap) => {
    const limits = { maxSteps: cap.maxSteps };
    const { result, requests } = await play(subject, [CALL_ECHO], { limits });
    expect(result).toMatchObject({ stop: "max_steps", modelCalls: cap.calls });
    expect(requests).toHaveLength(cap.calls);
    expect(result.added.at(-1)?.role).toBe("tool");
  });

  it("passes on an abort, which closes the socket", async () => {
    const caller = new AbortController();
    const script = [unfinished(() => caller.abort())];
    const { result, requests } = await play(subject, script, { signal: caller.signal });
    expect(result.stop).toBe("aborted");
    expect(await requests[0]?.hungUp).toBe(true);
  });

  it("passes on the run's timeout", async () => {
    const { result } = await play(subject, [unfinished()], { limits: { timeoutMs: 200 } });
    expect(result.stop).toBe("timeout");
  });

  it("names a cut-off reply where LangChain reports one, which is not in a stream", async () => {
    const { result } = await play(subject, [reply("The ans", undefined, "length")]);
    expect(result).toMatchObject({ stop: stream ? "answer" : "truncated", text: "The ans" });
  });

  it("reports what LangChain throws, without the key", async () => {
    const refusal = status(401, { error: { message: "Bad key sk-secret." } });
    const { result } = await play(subject, [refusal], {
      endpoint: () => ({ apiKey: "sk-secret" }),
    });
    expect(result.stop).toBe("error");
    expect(result.error).toContain("401 Bad key [key].");
  });

  it("has none of the shared policy", async () => {
    const script = [reply("", { name: "big", arguments: "{}" }), status(429, {}), ANSWER];
    const tools = [toolOf("big", () => "x".repeat(500))];
    const { result } = await play(subject, script, { tools, limits: { maxResultChars: 10 } });
    expect(observations(result)).toEqual(["x".repeat(500)]);
    expect(result.stop).toBe("error");
  });

  it("takes a tool whose schema zod cannot express", async () => {
    const tools = [{ ...echo, parameters: { ...echo.parameters, not: { required: ["other"] } } }];
    const { result } = await play(subject, [CALL_ECHO, ANSWER], { tools });
    expect(observations(result)).toEqual(["hi"]);
  });

  it("refuses a cost cap that it could not keep", async () => {
    const { result, requests } = await play(subject, [ANSWER], { limits: { maxCost: 1 } });
    expect(result.error).toContain("no cost cap");
    expect(requests).toHaveLength(0);
  });
});
