import { deferredLoop } from "../../shared/agent/deferred.ts";
import type { Agent, Loop } from "../../shared/agent/loop.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { runAgent } from "./loop.ts";
import { chatCompletionsClient, type ModelClient } from "./model.ts";

/** The hand-written loop on any model client. */
export function handwrittenLoop(client: ModelClient): Loop {
  return {
    agent(spec): Agent {
      const model = client.forAgent(spec);
      return { run: (request) => runAgent(model, spec.tools, request) };
    },
    persistence: {
      spansMachines: false,
      open: async (settings) => (await import("./resume.ts")).journaledLoop(client, settings),
    },
    close: () => client.close(),
  };
}

export function createLoop(endpoint: Endpoint): Loop {
  if (endpoint.api !== "responses") return handwrittenLoop(chatCompletionsClient(endpoint));
  const loading = import("./responses.ts").then(({ responsesClient }) =>
    handwrittenLoop(responsesClient(endpoint)),
  );
  return deferredLoop(loading, { spansMachines: false });
}
