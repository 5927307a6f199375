import type { AgentSpec } from "../../shared/agent/loop.ts";
import type { Message } from "../../shared/agent/messages.ts";
import type { Run } from "../../shared/agent/run.ts";
import { Connection } from "../../shared/model/connection.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { ModelError } from "../../shared/model/errors.ts";
import type { RawReply } from "../../shared/model/reply.ts";
import { ReplyDecoder } from "./decode.ts";
import { bodyEncoder } from "./encode.ts";
import { withJoiner } from "./joiner.ts";

/** One attempt at the next reply to a history. It fails with a `ModelError`. */
export type Model = (history: readonly Message[], run: Run) => Promise<RawReply>;

export interface ModelClient {
  /** The model as one agent sees it, with that agent's system prompt and tools. */
  forAgent(spec: AgentSpec): Model;
  close(): Promise<void>;
}

/** A client for OpenAI chat completions: encode the history, post it, decode the reply. */
export function chatCompletionsClient(endpoint: Endpoint): ModelClient {
  const connection = new Connection(endpoint);
  return {
    forAgent(spec): Model {
      const encode = bodyEncoder(endpoint, spec);
      return async (history, run) => {
        const { key: conversation, stream = false } = run.request;
        const decoder = new ReplyDecoder((kind, text) => run.emit({ type: "delta", kind, text }), {
          stream,
          apiKey: endpoint.apiKey,
        });
        const {
          signal,
          limits: { stallMs },
        } = run;
        try {
          await withJoiner((joiner) =>
            connection.post(
              { body: encode(history, stream, joiner, run.rules), conversation, stallMs, signal },
              decoder,
            ),
          );
          return decoder.finish(connection.streamEnds);
        } catch (error) {
          if (error instanceof ModelError) error.usage = decoder.usage;
          throw error;
        }
      };
    },
    close: () => connection.close(),
  };
}
