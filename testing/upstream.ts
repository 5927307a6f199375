// A provider that answers with given bytes, and a gateway in this process that forwards to it.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { request } from "undici";
import { onTestFinished } from "vitest";
import { type ForwardingSettings, LiveProvider } from "../bench/gateway/backends/live.ts";
import { type Standalone, startStandalone } from "../bench/gateway/standalone.ts";

export interface Received {
  readonly url: string | undefined;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

export type Answer = (response: ServerResponse, received: Received) => unknown;

export const json =
  (body: unknown, status = 200): Answer =>
  (response) =>
    response
      .writeHead(status, { "content-type": "application/json" })
      .end(typeof body === "string" ? body : JSON.stringify(body));

export const stream =
  (text: string): Answer =>
  (response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).end(text);

export function events(...bodies: unknown[]): string {
  return bodies
    .map((body) => `data: ${typeof body === "string" ? body : JSON.stringify(body)}\n\n`)
    .join("");
}

export async function startUpstream(
  answer: Answer = json({}),
): Promise<{ origin: string; requests: Received[] }> {
  const requests: Received[] = [];
  const server = createServer(async (incoming, response) => {
    const received = { url: incoming.url, headers: incoming.headers, body: await buffer(incoming) };
    requests.push(received);
    await answer(response, received);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

export interface Posted {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
}

export async function post(
  url: string,
  body: unknown,
  headers: Record<string, string> = {},
): Promise<Posted> {
  const sent = typeof body === "string" ? body : JSON.stringify(body);
  const response = await request(url, { method: "POST", headers, body: sent });
  return {
    status: response.statusCode,
    headers: response.headers,
    text: await response.body.text(),
  };
}

export async function forwardTo(
  answer: Answer,
  { apiKey, ...settings }: Partial<ForwardingSettings> & { apiKey?: string } = {},
): Promise<Standalone & { requests: Received[]; provider: LiveProvider }> {
  const { origin, requests } = await startUpstream(answer);
  const endpoint = { baseUrl: `${origin}/v1`, apiKey };
  const provider = new LiveProvider({ endpoint, cap: {}, passesKeys: true, ...settings });
  const gateway = await startStandalone({ backend: provider.backend(), passOn: provider.passOn });
  onTestFinished(gateway.close);
  return { ...gateway, requests, provider };
}
