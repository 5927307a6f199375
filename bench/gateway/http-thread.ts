// One of a gateway's HTTP threads. All threads of a process read the same clock.
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { type Refusal, readBody } from "../core/http.ts";
import type { Notice, Order } from "./handover.ts";
import { LISTENING, MAX_REQUEST_BYTES, SERVER_OPTIONS } from "./limits.ts";
import { play } from "./playback.ts";

interface Open {
  readonly response: ServerResponse;
  readonly receivedAt: number;
}

const parent = parentPort as MessagePort;
const open = new Map<number, Open>();
let requests = 0;

const server = createServer(SERVER_OPTIONS, async (incoming, response) => {
  const receivedAt = performance.now();
  const { method, url, headers } = incoming;
  const id = ++requests;
  const body = await readBody(incoming, MAX_REQUEST_BYTES, "request_too_large").then(
    (bytes) => new Uint8Array(bytes), // A small buffer shares its memory, which cannot be handed over.
    ({ status, code, message }: Refusal) => ({ status, code, message }),
  );
  open.set(id, { response, receivedAt });
  const notice: Notice = { id, head: { method, url, headers }, body, receivedAt };
  parent.postMessage(notice, body instanceof Uint8Array ? [body.buffer] : []);
});

parent.on("message", async ({ id, playback }: Order) => {
  const { response, receivedAt } = open.get(id) as Open;
  open.delete(id);
  const ended = (latenessMs: number | null): void =>
    parent.postMessage({ id, latenessMs } satisfies Notice);
  // The end is told first, so that the cache holds this prompt before the client can send the next.
  if ((await play(playback, receivedAt, response, ended)) === null) ended(null);
});

server.listen({ ...LISTENING, port: workerData, reusePort: true }, () => {
  parent.postMessage((server.address() as AddressInfo).port);
});
