import { expect } from "vitest";
import {
  ANSWER,
  CALL_ECHO,
  eventsOf,
  needing,
  outline,
  play,
  type Subject,
  shownText,
} from "./harness.ts";
import {
  chunk,
  event,
  events,
  MOCK_USAGE,
  type Responder,
  reply,
  status,
  unfinished,
} from "./mock-provider.ts";

const failure = (code: number, message: string, error: object = {}): Responder =>
  status(code, { error: { message, ...error } });
const QUOTA = { code: "insufficient_quota" };

/** Writes `piece` for as long as the client reads. */
function endless(code: number, piece: string): Responder {
  return (response, { body }) => {
    response.writeHead(code, {
      "content-type": body.stream ? "text/event-stream" : "application/json",
    });
    const write = (): boolean => response.write(piece);
    response.on("drain", write);
    write();
  };
}

export function checkRetries(subject: Subject): void {
  const it = needing(subject, "retryPolicy");

  it.each<[string, Responder]>([
    ["408", failure(408, "Timeout")],
    ["429 with no hint", failure(429, "Slow down")],
    ["Bailian's throttle", failure(429, "See /error-code#token-limit", QUOTA)],
    ["500", failure(500, "Oops")],
    ["a reply that the server aborted", reply({ text: "Hal", finish: "abort" })],
    ["a tool name that is no text", reply({ calls: [{ name: 5 as never }] })],
    [
      "502 with a web page",
      status(502, "<html>Bad gateway</html>", { "content-type": "text/html" }),
    ],
    ["503 with no body", status(503, "")],
    ["a connection closed at once", (response) => response.destroy()],
    ["a connection reset in the reply", unfinished((response) => response.destroy())],
    ["200 with an error", status(200, { error: { message: "Overloaded", code: 503 } })],
    ["200 with a web page", status(200, "<html>Sign in</html>", { "content-type": "text/html" })],
    ["200 with no body", status(200, "")],
    ["200 with null", status(200, "null")],
    ["200 with no choice", status(200, { choices: [] })],
    ["200 with malformed calls", status(200, { choices: [{ message: { tool_calls: [null] } }] })],
    ["a blank reply", reply({ text: " \n" })],
    ["a reply that promises a call and has none", reply({ finish: "tool_calls" })],
    ["a reply that ends with an error", reply({ text: "Half", finish: "error" })],
  ])("tries again after %s", async (_, fault) => {
    const { result, requests, events } = await play(subject, [fault, ANSWER]);
    expect(result).toMatchObject({
      stop: "answer",
      text: "The answer.",
      modelCalls: 1,
      retries: 1,
    });
    expect(outline(events)).toBe("step retry reply end");
    expect(shownText(events)).toBe(subject.stream ? "The answer." : "");
    expect(requests[1]?.body).toEqual(requests[0]?.body);
  });

  it.each<[string, Responder, string]>([
    ["400", failure(400, "Bad field"), '400: "Bad field"'],
    ["an error in a list", status(400, [{ error: { message: "Bad field" } }]), '400: "Bad field"'],
    ["401", failure(401, "Who?"), "Check the API key"],
    ["404", status(404, "Not found"), "Check the base URL"],
    ["a redirect", status(307, "", { location: "/elsewhere" }), "307"],
    ["402", failure(402, "Pay"), "no credit"],
    ["an empty OpenAI account", failure(429, "Check your plan", QUOTA), "no credit"],
    ["an unpaid Bailian account", failure(400, "Denied", { code: "Arrearage" }), "no credit"],
    ["a wait of an hour", status(429, "Later", { "retry-after": "3600" }), "3600 s"],
    ["200 with a refusal of the request", failure(200, "Bad field", { code: 400 }), "Bad field"],
    ["a content filter", reply({ text: "Half", finish: "content_filter" }), "content filter"],
    ["a model's refusal", reply({ extra: { refusal: "I cannot." } }), "I cannot."],
  ])("fails at once on %s", async (_, fault, said) => {
    const { result, requests, events } = await play(subject, [CALL_ECHO, fault, ANSWER]);
    expect(result).toMatchObject({ stop: "error", text: "", error: expect.stringContaining(said) });
    expect(result.added).toHaveLength(2);
    expect(requests).toHaveLength(2);
    expect(events.at(-1)).toEqual({ type: "end", stop: "error", error: result.error });
  });

  it("gives up after its attempts, with longer waits between them", async () => {
    const limits = { maxAttempts: 4, backoffMs: 8 };
    const { result, requests, events } = await play(subject, [failure(500, "Oops")], { limits });
    expect(result).toMatchObject({ stop: "error", modelCalls: 1, retries: 3 });
    expect(requests).toHaveLength(4);
    expect(eventsOf(events, "retry").map(({ waitMs }) => Math.ceil(Math.log2(waitMs)))).toEqual([
      3, 4, 5,
    ]);
  });

  it("waits as long as it is asked to, and reports the wait", async () => {
    const { result, events } = await play(subject, [
      status(429, "", { "retry-after": "0.1" }),
      ANSWER,
    ]);
    expect(eventsOf(events, "retry")[0]?.waitMs).toBeGreaterThanOrEqual(100);
    expect(result.waitMs).toBeGreaterThan(90);
    expect(result.modelMs).toBeGreaterThan(0);
  });

  it("counts the usage of a reply that was of no use", async () => {
    const { result } = await play(subject, [
      status(200, { choices: [], usage: MOCK_USAGE }),
      ANSWER,
    ]);
    expect(result.usage).toMatchObject({ input: 200, output: 20 });
  });

  it("gives up on a provider that sends nothing, and tries again", async () => {
    const { result, requests, events } = await play(subject, [unfinished(), ANSWER], {
      limits: { stallMs: 300 },
    });
    expect(result.text).toBe("The answer.");
    expect(eventsOf(events, "retry")[0]?.reason).toContain("sent nothing for 0.3 s");
    expect(await requests[0]?.hungUp).toBe(true);
  });

  it.each([
    ["text", 200, chunk({ content: "x".repeat(2 ** 18) })],
    ["line", 200, "x".repeat(2 ** 20)],
    ["error", 500, "x".repeat(2 ** 20)],
  ])("refuses an endless %s at a stated size", async (_, code, piece) => {
    const { result, requests } = await play(subject, [endless(code, piece)]);
    expect(result).toMatchObject({ stop: "error", error: expect.stringContaining("32 MiB") });
    expect(requests).toHaveLength(1);
    expect(await requests[0]?.hungUp).toBe(true);
  });
}

const apiKey = "sk-Zq7/Zq7Zq7Zq7Zq7Zq7Zq7Zq7";
const quoting = { error: { message: `Wrong key ${apiKey}.` } };

async function expectNoKey(subject: Subject, fault: Responder): Promise<void> {
  const { result, events, requests } = await play(subject, [fault], {
    endpoint: () => ({ apiKey }),
    limits: { maxAttempts: 2 },
  });
  expect(requests[0]?.headers.authorization).toBe(`Bearer ${apiKey}`);
  expect(result.stop).toBe("error");
  expect(JSON.stringify([result, events])).not.toContain("Zq7");
}

export function checkKeys(subject: Subject): void {
  const it = needing(subject, "retryPolicy");

  it.each<[string, Responder]>([
    ["a refusal", status(401, quoting)],
    ["a refusal that escapes it", status(401, JSON.stringify(quoting).replace("/", "\\/"))],
    ["a refusal that is clipped inside it", failure(500, `${"x".repeat(290)}${apiKey}`)],
    ["an error with no message", status(403, { detail: { key: apiKey } })],
    ["a 200 body", status(200, quoting)],
    ["a 200 body that is not JSON", status(200, apiKey)],
  ])("when it is quoted in %s", (_, fault) => expectNoKey(subject, fault));

  it("when it cannot be sent", async () => {
    const { result } = await play(subject, [ANSWER], {
      endpoint: () => ({ apiKey: `${apiKey}\n` }),
    });
    expect(result).toMatchObject({ stop: "error", retries: 0 });
    expect(result.error).not.toContain("Zq7");
  });
}

export function checkKeysInStreams(subject: Subject): void {
  const it = needing(subject, "retryPolicy");

  it.each([
    ["an error in a stream", event(quoting)],
    ["an error event", `event: error\n${event(quoting.error)}`],
    ["an error event that is not JSON", `event: error\ndata: ${apiKey}\n\n`],
  ])("when it is quoted in %s", (_, text) =>
    expectNoKey(subject, events(chunk({ content: "Half" }), text)),
  );
}

export function checkCostOfBrokenStreams(subject: Subject): void {
  const it = needing(subject, "retryPolicy", "costCap");

  it("holds the usage of a stream that broke against the cost cap", async () => {
    const response = { usage: { input_tokens: 100, output_tokens: 10 } };
    const broken =
      subject.api === "responses"
        ? events(event({ type: "response.failed", response }))
        : events(chunk({ content: "Half" }), event({ choices: [], usage: MOCK_USAGE }));
    const options = { prices: { input: 1, output: 1 }, limits: { maxCost: 1e-6 } };
    const { result } = await play(subject, [broken, ANSWER], options);
    expect(result).toMatchObject({ stop: "max_cost", usage: { input: 100 } });
  });
}
