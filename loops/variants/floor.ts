// What the model calls of a run cost with no agent at all: ready-made bodies go out, and the replies
// are received and dropped. It is no agent, and can only repeat a run whose replies never change.
import { Client } from "undici";
import type { Agent, AgentSpec, Loop, RunRequest, RunResult } from "../../shared/agent/loop.ts";
import { CONVERSATION_HEADER, type Endpoint } from "../../shared/model/endpoint.ts";
import { errorText } from "../../shared/text/strings.ts";
import { bodyEncoder } from "../handwritten/encode.ts";
import { createLoop as createHandwritten } from "../handwritten/index.ts";

interface Rehearsal {
  readonly bodies: readonly Buffer[];
  readonly result: RunResult;
  readonly lastText: string | undefined;
}

export function createLoop(endpoint: Endpoint): Loop {
  const { origin, pathname } = new URL(`${endpoint.baseUrl}/chat/completions`);
  // One connection, and undici's lowest-level API: no pool, no signal and no timer.
  const client = new Client(origin, { allowH2: false, headersTimeout: 0, bodyTimeout: 0 });
  const handwritten = createHandwritten(endpoint);

  function post(body: Buffer, headers: string[]): Promise<void> {
    return new Promise((resolve, reject) => {
      client.dispatch(
        { method: "POST", path: pathname, headers, body },
        {
          onRequestStart() {},
          onResponseStart(_controller, status) {
            if (status !== 200) reject(new Error(`the provider answered ${status}.`));
          },
          onResponseData() {},
          onResponseEnd: () => resolve(),
          onResponseError: (_controller, error) => reject(error),
        },
      );
    });
  }

  /** The first run of each kind is the hand-written loop's, whose requests are kept. */
  async function rehearse(spec: AgentSpec, request: RunRequest): Promise<Rehearsal> {
    const encode = bodyEncoder(endpoint, spec);
    const bodies: Buffer[] = [];
    const result = await handwritten.agent(spec).run({
      ...request,
      onEvent(event): void {
        if (event.type === "step") bodies.push(encode(event.prompt ?? [], request.stream ?? false));
      },
    });
    return { bodies, result, lastText: request.messages.at(-1)?.text };
  }

  // A run is known by its key, or else by all its messages, which takes longer.
  const byKey = new Map<string, Rehearsal>();

  function agent(spec: AgentSpec): Agent {
    const byMessages = new Map<string, Rehearsal>();
    return {
      async run(request): Promise<RunResult> {
        const { stream, messages } = request;
        const key = `${stream} ${request.key}`;
        const all = (): string => `${stream} ${messages.map(({ text }) => text)}`;
        const keyed = byKey.get(key);
        const known = keyed?.lastText === messages.at(-1)?.text ? keyed : byMessages.get(all());
        if (!known) {
          const rehearsal = await rehearse(spec, request);
          byKey.set(key, rehearsal);
          byMessages.set(all(), rehearsal);
          return rehearsal.result;
        }
        const headers = ["content-type", "application/json", CONVERSATION_HEADER, request.key];
        try {
          for (const body of known.bodies) await post(body, headers);
        } catch (error) {
          return { ...known.result, stop: "error", text: "", error: errorText(error) };
        }
        return known.result;
      },
    };
  }

  return {
    agent,
    close: async () => void (await Promise.all([client.destroy(), handwritten.close()])),
  };
}
