// A scripted server of chat completions and Responses on loopback, for tests that need real sockets.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { eventsOfResponse, type MockResponse, messagesOf, responseOf } from "./mock-responses.ts";

type Fields = Record<string, unknown>;

export interface SentMessage extends Fields {
  role: string;
  content?: string;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

export interface MockRequest {
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: Fields & { messages: SentMessage[]; stream?: boolean };
  /** Tells connections apart. */
  readonly port: number | undefined;
  /** Resolves when the response is over: true if the connection closed before its end. */
  readonly hungUp: Promise<boolean>;
}

export type Responder = (response: ServerResponse, request: MockRequest) => unknown;

export interface MockProvider {
  readonly baseUrl: string;
  readonly requests: readonly MockRequest[];
  close(): Promise<void>;
}

/**
 * Answers each request with the next responder, and with the last from then on.
 * Like a provider, it refuses a history in which calls and results do not match.
 */
export async function startMockProvider(script: readonly Responder[]): Promise<MockProvider> {
  const requests: MockRequest[] = [];
  const server = createServer(async (incoming, response) => {
    const hungUp = new Promise<boolean>((resolve) => {
      response.on("close", () => resolve(!response.writableEnded));
    });
    const body = (await json(incoming).catch(() => undefined)) as MockRequest["body"] | undefined;
    if (!body) return void response.writeHead(400).end("The body is not JSON.");
    // It is not enumerable, so a body still equals what was sent.
    if (body.input)
      Object.defineProperty(body, "messages", { value: messagesOf(body.input as Fields[]) });
    const { url = "", headers, socket } = incoming;
    const request = { url, headers, body, port: socket.remotePort, hungUp };
    const next = script[Math.min(requests.length, script.length - 1)];
    requests.push(request);
    const problem = historyProblem(body.messages);
    await (problem ? status(400, { error: { message: problem } }) : next)?.(response, request);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

/** Why a provider would refuse these messages, if it would. */
export function historyProblem(messages: readonly SentMessage[]): string | undefined {
  if (messages.find(({ role }) => role !== "system")?.role !== "user") {
    return "The conversation must start with a user message.";
  }
  let open = new Set<string | undefined>();
  for (const { role, tool_call_id: id, tool_calls: calls = [] } of messages) {
    if (role === "tool") {
      if (!open.delete(id)) return `The result ${id} answers no call.`;
    } else {
      if (open.size > 0) break;
      open = new Set(calls.map((call) => call.id));
      if (open.size < calls.length) return "Two calls share an id.";
    }
  }
  return open.size > 0 ? "A call has no result." : undefined;
}

export interface MockCall {
  readonly name: string;
  /** A string goes out as it is, and anything else as JSON text. */
  readonly args?: unknown;
  readonly id?: string;
  readonly extra?: Fields;
}

export interface MockReply {
  readonly text?: string;
  readonly calls?: readonly MockCall[];
  readonly finish?: string;
  /** Of the completion. By default, each reply of a conversation has its own. */
  readonly id?: string;
  /** Null for none. */
  readonly usage?: Fields | null;
  /** Further fields of the message, such as reasoning. */
  readonly extra?: Fields;
}

export const MOCK_USAGE = { prompt_tokens: 100, completion_tokens: 10 };
export const DONE = "data: [DONE]\n\n";
const EVENT_STREAM = { "content-type": "text/event-stream" };

/** A well-formed reply, plain or streamed as the request asks. */
export function reply(content: MockReply): Responder {
  const { text = "", calls = [], usage = MOCK_USAGE, extra } = content;
  const finish = content.finish ?? (calls.length > 0 ? "tool_calls" : "stop");
  return (response, request) => {
    const id = content.id ?? `mock-${request.body.messages.length}`;
    const part = (delta: Fields, reason: string | null = null): string => chunk(delta, reason, id);
    const toolCalls = calls.map(({ name, args = {}, id, extra }, position) => ({
      id: id ?? `c${request.body.messages.length}-${position}`,
      type: "function",
      function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
      ...extra,
    }));
    if (request.body.input) {
      const whole = responseOf({ text, calls: toolCalls, extra }, finish, usage);
      return responded({ id, ...whole })(response, request);
    }
    if (!request.body.stream) {
      const called = calls.length > 0 && { tool_calls: toolCalls };
      const message = { role: "assistant", content: text || null, ...called, ...extra };
      const choices = [{ index: 0, message, finish_reason: finish }];
      return status(200, { id, choices, usage })(response, request);
    }
    const callChunks = toolCalls.flatMap((call, index) => [
      part({ tool_calls: [{ ...call, index, function: { ...call.function, arguments: "" } }] }),
      ...pieces(call.function.arguments).map((piece) =>
        part({ tool_calls: [{ index, function: { arguments: piece } }] }),
      ),
    ]);
    return events(
      part({ role: "assistant", content: "", ...extra }),
      ...pieces(text).map((piece) => part({ content: piece })),
      ...callChunks,
      part({}, finish),
      event({ id, choices: [], usage }),
      DONE,
    )(response, request);
  };
}

/** A response of the Responses API, plain or streamed as the request asks. */
export function responded(whole: MockResponse): Responder {
  return (response, request) => {
    const stream = events(...eventsOfResponse(whole, pieces).map(event));
    return (request.body.stream ? stream : status(200, whole))(response, request);
  };
}

/** A whole response. A string goes out as it is. */
export function status(code: number, body: unknown, headers: Fields = {}): Responder {
  return (response) =>
    response
      .writeHead(code, { "content-type": "application/json", ...headers })
      .end(typeof body === "string" ? body : JSON.stringify(body));
}

/** A stream of exactly this text, and then a clean end. */
export function events(...parts: string[]): Responder {
  return (response) => response.writeHead(200, EVENT_STREAM).end(parts.join(""));
}

/** Starts a reply, calls `then` once that is on its way, and never finishes. */
export function unfinished(then: (response: ServerResponse) => void = () => {}): Responder {
  return (response, { body }) => {
    response.writeHead(200, body.stream ? EVENT_STREAM : { "content-type": "application/json" });
    const half = body.input
      ? event({ type: "response.output_text.delta", content_index: 0, delta: "Half" })
      : chunk({ role: "assistant", content: "Half" });
    const start = body.stream ? half : '{"choices":[';
    response.write(start, () => then(response));
  };
}

export function chunk(delta: Fields, finish: string | null = null, id = "mock"): string {
  return event({ id, choices: [{ index: 0, delta, finish_reason: finish }] });
}

export function event(data: unknown): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

function pieces(text: string): string[] {
  return text.match(text.length > 200 ? /.{1,200}/gsu : /.{1,5}/gsu) ?? [];
}
