// What a worker runs: each job stops the server before it, starts a new one, and gives its URL.
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { LiveProvider } from "../../bench/gateway/backends/live.ts";
import { simulator } from "../../bench/gateway/backends/simulator.ts";
import { callTimeMs, PROFILES } from "../../bench/gateway/profiles.ts";
import { startStandalone } from "../../bench/gateway/standalone.ts";
import type { BackendSpec } from "../../bench/runner/host/backends.ts";
import { GatewayHost } from "../../bench/runner/host/gateway-host.ts";

export type ServerJob =
  | { readonly id: "aimock" | "standalone" }
  | { readonly id: "bare"; readonly backend?: BackendSpec }
  | { readonly id: "gateway"; readonly backend: BackendSpec; readonly workload?: string }
  | { readonly id: "forwarding"; readonly upstream: string };

interface Server {
  readonly baseUrl: string;
  close(): unknown;
}

/** The servers without a model give this reply, which is about as long as a usual one. */
const REPLY = "This is the one reply of a server that has no model behind it. ".repeat(4);

export function prepare(): (job: ServerJob) => Promise<string> {
  let server: Server | undefined;
  return async (job) => {
    await server?.close();
    server = await start(job);
    return server.baseUrl;
  };
}

async function start(job: ServerJob): Promise<Server> {
  switch (job.id) {
    case "bare":
      return startBare(Object(job.backend).profile === "chat");
    case "aimock": {
      const { LLMock } = await import("@copilotkit/aimock");
      const mock = new LLMock({ host: "127.0.0.1", port: 0 });
      mock.addFixture({ match: {}, response: { content: REPLY } });
      return { baseUrl: `${await mock.start()}/v1`, close: () => mock.stop() };
    }
    case "gateway": {
      const host = await GatewayHost.start();
      if (job.workload) await host.useWorkload(job.workload);
      await host.beginRehearsed(job.backend);
      return host.gateway;
    }
    case "standalone":
      return startStandalone({ backend: simulator({ profile: "instant", seed: 0 }) });
    case "forwarding": {
      const endpoint = { baseUrl: job.upstream };
      const provider = new LiveProvider({ endpoint, cap: {}, passesKeys: true });
      return startStandalone({ backend: provider.backend(), passOn: provider.passOn });
    }
  }
}

async function startBare(isPaced: boolean): Promise<Server> {
  const whole = JSON.stringify({ choices: [{ message: { role: "assistant", content: REPLY } }] });
  const server = createServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => {
      const { stream } = JSON.parse(Buffer.concat(chunks).toString());
      response.setHeader("content-type", stream ? "text/event-stream" : "application/json");
      if (isPaced) return streamSlowly(response);
      response.end(stream ? `data: ${whole}\n\ndata: [DONE]\n\n` : whole);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return { baseUrl: `http://127.0.0.1:${port}/v1`, close: () => server.close() };
}

/** The mean number of chunks in a reply of the debate, on `chat`. */
const CHUNKS = 49;
const CHUNK = `data: ${JSON.stringify({ choices: [{ delta: { content: REPLY.slice(0, 120) } }] })}\n\n`;

function streamSlowly(response: ServerResponse): void {
  const key = String(Math.random());
  const firstMs = callTimeMs(PROFILES.chat, key, 0);
  const gapMs = (callTimeMs(PROFILES.chat, key) - firstMs) / CHUNKS;
  let left = CHUNKS;
  setTimeout(function send(): void {
    if (--left === 0) return void response.end(CHUNK);
    response.write(CHUNK);
    setTimeout(send, gapMs);
  }, firstMs);
}
