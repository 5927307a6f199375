// What makes it cheap, from profiles and single trials: it streams by `invoke` with a callback, since `stream` and
// `streamEvents` pass every token through the graph. It posts through an undici pool, without OpenAI's SDK. It has
// one middleware, since each copies and checks the request. It uses `version: "v1"`, which is cheaper for several
// tool calls, and a checkpointer only where a run must resume. We saw no gain from `durability: "exit"` without a
// checkpointer, from leaving out `signal`, or from running tools inside `wrapToolCall`.
import { randomUUID } from "node:crypto";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { BaseCheckpointSaver } from "@langchain/langgraph";
import { createAgent, MiddlewareError } from "langchain";
import { deferredLoop } from "../../shared/agent/deferred.ts";
import type { Agent, AgentSpec, Loop, RunResult } from "../../shared/agent/loop.ts";
import { Run } from "../../shared/agent/run.ts";
import { Connection } from "../../shared/model/connection.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { toGraphInput } from "./messages.ts";
import { agentParts, type RunContext, resultOf } from "./middleware.ts";
import { CompatibleChatModel } from "./model.ts";

/** With a checkpointer, each run saves its steps in a thread of its own, which ends with the run. */
export function createLoop(endpoint: Endpoint, checkpointer?: BaseCheckpointSaver): Loop {
  const connection = new Connection(endpoint);
  const loopOn = (model: BaseChatModel, breakpoints?: boolean): Loop => ({
    agent: (spec) => buildAgent(model, spec, { breakpoints, checkpointer }),
    persistence: {
      spansMachines: true,
      open: async (settings) =>
        (await import("./resume.ts")).checkpointedLoop(model, breakpoints, settings),
    },
    close: () => connection.close(),
  });
  if (endpoint.api === "responses") {
    const loading = import("./responses.ts").then(({ CompatibleResponsesModel }) =>
      loopOn(new CompatibleResponsesModel(endpoint, connection)),
    );
    return deferredLoop(loading, { spansMachines: true });
  }
  return loopOn(new CompatibleChatModel(endpoint, connection), endpoint.breakpoints);
}

/** The graph is compiled once. What belongs to one run travels in that run's context. */
function buildAgent(
  model: BaseChatModel,
  spec: AgentSpec,
  { breakpoints, checkpointer }: { breakpoints?: boolean; checkpointer?: BaseCheckpointSaver },
): Agent {
  const graph = createAgent({
    model,
    ...agentParts(spec, breakpoints),
    checkpointer,
    // One task for all of a reply's tool calls. The default, a task for each, costs more CPU when
    // there are several, and pays off only where a run is resumed.
    version: "v1",
  });

  return {
    async run(request): Promise<RunResult> {
      const run = new Run(request);
      const context: RunContext = { run, history: request.messages };
      const configurable = checkpointer && { thread_id: randomUUID() };
      try {
        await graph.invoke(
          { messages: toGraphInput(request.messages) },
          // The limit counts graph steps, two for each model call. The step cap comes first.
          {
            context,
            configurable,
            signal: run.signal,
            recursionLimit: 2 * run.limits.maxSteps + 2,
          },
        );
      } catch (error) {
        return run.fail(MiddlewareError.isInstance(error) ? error.cause : error, context.history);
      } finally {
        if (configurable) await checkpointer.deleteThread(configurable.thread_id);
      }
      return resultOf(context);
    },
  };
}
