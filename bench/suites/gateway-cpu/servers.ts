// What a worker runs: one kind of server, started afresh for each job.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { readBody } from "../../core/http.ts";
import type { Backend } from "../../gateway/call.ts";
import { JSON_HEADERS, STREAM_HEADERS } from "../../gateway/playback.ts";
import { startStandalone } from "../../gateway/standalone.ts";
import { GatewayHost } from "../../runner/gateway-host.ts";
import type { WorkContext } from "../../runner/work.ts";
import type { Answering } from "./traffic.ts";

interface Server {
  readonly baseUrl: string;
  close(): unknown;
}

/** The servers without a model give this reply, which is about as long as a usual one. */
const REPLY = "This is the one reply of a server that has no model behind it. ".repeat(4);
/** A development dependency, which an installed package lacks. */
export const AIMOCK = "@copilotkit/aimock";

export const SERVERS = { bare, aimock, gateway, standalone };

export type ServerName = keyof typeof SERVERS;

export async function prepare({
  settings: name,
}: WorkContext<ServerName>): Promise<(job: { id: string } & Answering) => Promise<string>> {
  let server: Server | undefined;
  return async (answering) => {
    await server?.close();
    server = await SERVERS[name](answering);
    return server.baseUrl;
  };
}

async function bare(): Promise<Server> {
  const whole = JSON.stringify({ choices: [{ message: { role: "assistant", content: REPLY } }] });
  const server = createServer(async (request, response) => {
    const { stream } = JSON.parse(String(await readBody(request, Number.POSITIVE_INFINITY, "")));
    response.writeHead(200, stream ? STREAM_HEADERS : JSON_HEADERS);
    response.end(stream ? `data: ${whole}\n\ndata: [DONE]\n\n` : whole);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return { baseUrl: `http://127.0.0.1:${port}/v1`, close: () => server.close() };
}

async function aimock(): Promise<Server> {
  const { LLMock } = await import("@copilotkit/aimock");
  const mock = new LLMock({ host: "127.0.0.1", port: 0 });
  mock.addFixture({ match: {}, response: { content: REPLY } });
  return { baseUrl: `${await mock.start()}/v1`, close: () => mock.stop() };
}

async function gateway({ backend, workload }: Answering): Promise<Server> {
  const host = await GatewayHost.start();
  if (workload) await host.useWorkload(workload);
  await host.begin(backend);
  return { baseUrl: await host.baseUrl(), close: () => host.gateway.close() };
}

/** The host only makes the backend, as it does for a run. */
async function standalone({ backend, workload }: Answering): Promise<Server> {
  const host = await GatewayHost.start();
  await host.gateway.close();
  if (workload) await host.useWorkload(workload);
  const { promise: model, resolve } = Promise.withResolvers<Backend>();
  await host.begin(backend, (given) => {
    resolve(given);
    return given;
  });
  return startStandalone({ backend: await model });
}
