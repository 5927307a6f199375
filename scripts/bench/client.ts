// Starts the servers of servers.ts, and sends requests to them.
import { request } from "undici";
import { Failure } from "../../bench/core/failure.ts";
import type { Assignment, Worker } from "../../bench/runner/processes.ts";
import { CONVERSATION_HEADER } from "../../shared/model/endpoint.ts";
import type { ServerJob } from "./servers.ts";

export interface Call {
  readonly path: string;
  readonly body: Buffer;
  readonly conversation?: string;
}

export const SERVER: Assignment = {
  name: "the server",
  work: new URL("./servers.ts", import.meta.url),
};

export async function startServer(worker: Worker, job: ServerJob): Promise<string> {
  return String(await worker.play([job]));
}

export async function post(baseUrl: string, { path, body, conversation }: Call): Promise<void> {
  const headers = { "content-type": "application/json", [CONVERSATION_HEADER]: conversation };
  const response = await request(baseUrl + path, { method: "POST", headers, body });
  const reply = await response.body.text();
  if (response.statusCode !== 200) throw new Failure(`a server refused a request: ${reply}`);
}

/** Sends the conversations in `lanes` at once, and the calls of each one in their order. */
export async function postAll(
  baseUrl: string,
  conversations: Iterable<Call[]>,
  lanes = 10,
): Promise<void> {
  const waiting = conversations[Symbol.iterator]();
  async function lane(): Promise<void> {
    for (let next = waiting.next(); !next.done; next = waiting.next()) {
      for (const call of next.value) await post(baseUrl, call);
    }
  }
  await Promise.all(Array.from({ length: lanes }, lane));
}
