// What the model calls of a run cost with no agent at all: ready-made bodies go out, and the JSON of
// each reply is parsed and dropped. It is no agent, and can only repeat a run whose replies never change.
import { StringDecoder } from "node:string_decoder";
import type { Agent, AgentSpec, Loop, RunRequest, RunResult } from "../../shared/agent/loop.ts";
import { Clients } from "../../shared/model/clients.ts";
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
  const clients = new Clients(origin);
  const handwritten = createHandwritten(endpoint);

  /** It uses undici's lowest-level API, with no signal and no timer. */
  function post(body: Buffer, headers: string[], stream: boolean): Promise<void> {
    const utf8 = new StringDecoder();
    let text = "";
    return new Promise((resolve, reject) => {
      clients.take().dispatch(
        { method: "POST", path: pathname, headers, body, headersTimeout: 0, bodyTimeout: 0 },
        {
          onRequestStart() {},
          onResponseStart(_controller, status) {
            if (status !== 200) throw new Error(`the provider answered ${status}.`);
          },
          onResponseData(_controller, chunk) {
            text += utf8.write(chunk);
            if (stream) text = afterEvents(text);
          },
          onResponseEnd() {
            if (!stream) JSON.parse(text);
            resolve();
          },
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
          if (rehearsal.result.stop === "aborted") return rehearsal.result;
          byKey.set(key, rehearsal);
          byMessages.set(all(), rehearsal);
          return rehearsal.result;
        }
        const headers = ["content-type", "application/json", CONVERSATION_HEADER, request.key];
        try {
          for (const body of known.bodies) await post(body, headers, stream ?? false);
        } catch (error) {
          return { ...known.result, stop: "error", text: "", error: errorText(error) };
        }
        return known.result;
      },
    };
  }

  return {
    agent,
    close: async () => void (await Promise.all([clients.destroy(), handwritten.close()])),
  };
}

/** Parses each whole event of a stream, and gives the text that is left. */
function afterEvents(text: string): string {
  let start = 0;
  for (let end = text.indexOf("\n\n"); end >= 0; end = text.indexOf("\n\n", start)) {
    const data = text.slice(start + "data: ".length, end);
    if (data !== "[DONE]") JSON.parse(data);
    start = end + 2;
  }
  return text.slice(start);
}
