// The hand-written loop on somebody else's model client, whose own retries are switched off.
import type { AgentSpec, Loop } from "../../shared/agent/loop.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { httpError, ModelError } from "../../shared/model/errors.ts";
import { withoutKey } from "../../shared/text/secrets.ts";
import { clip, errorText, isRecord } from "../../shared/text/strings.ts";
import { handwrittenLoop } from "../handwritten/index.ts";
import type { Model } from "../handwritten/model.ts";

/** The model that `prepare` gives may throw whatever its library throws. */
export function loopOnClient({ apiKey }: Endpoint, prepare: (spec: AgentSpec) => Model): Loop {
  function forAgent(spec: AgentSpec): Model {
    const attempt = prepare(spec);
    return async (history, run) => {
      try {
        const reply = await attempt(history, run);
        run.signal.throwIfAborted(); // The SDK ends an aborted stream as if it were whole.
        return reply;
      } catch (error) {
        throw toModelError(error, apiKey);
      }
    };
  }
  return handwrittenLoop({ forAgent, close: async () => {} });
}

function toModelError(error: unknown, apiKey: string | undefined): ModelError {
  if (error instanceof ModelError) return error;
  if (isRecord(error) && typeof error.status === "number") {
    const headers = error.headers instanceof Headers ? Object.fromEntries(error.headers) : {};
    return httpError(error.status, headers, JSON.stringify(error.error ?? error.message), apiKey);
  }
  // The message of a syntax error quotes a piece of the body, which could be a piece of the key.
  const why =
    error instanceof SyntaxError ? "it sent no JSON" : withoutKey(errorText(error), apiKey);
  return new ModelError("transient", `the call to the provider failed (${clip(why, 300)}).`);
}
