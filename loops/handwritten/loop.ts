// An agent is a model in a loop. The model reads the history, and either answers or asks for tools.
// If it asks, we run them, add what they return to the history, and let it read again.
import type { RunRequest, RunResult } from "../../shared/agent/loop.ts";
import type { ToolCall, ToolMessage } from "../../shared/agent/messages.ts";
import { Run } from "../../shared/agent/run.ts";
import { admitCall, executeCall } from "../../shared/agent/tool-calls.ts";
import type { Tool } from "../../shared/agent/tools.ts";
import type { Model } from "./model.ts";

export async function runAgent(
  model: Model,
  tools: readonly Tool[],
  request: RunRequest,
  run = new Run(request), // Counts steps and cost, watches the clock, reports events.
): Promise<RunResult> {
  const history = [...request.messages]; // All that the agent remembers.
  try {
    while (true) {
      // The model chooses the next step. Limits make sure that it cannot choose forever.
      const limit = run.limitReached();
      if (limit) return run.end(limit, history);

      // The model has no memory: each call sends the history again, compacted if it is too long.
      const { message, cutOff } = await run.callModel(history, (prompt) => model(prompt, run));

      // A reply that asks for no tool is the answer.
      if (message.toolCalls.length === 0) {
        history.push(message);
        return run.end(cutOff ? "truncated" : "answer", history);
      }

      // Tools run side by side, and Promise.all keeps their results in the order of the calls.
      const results = await Promise.all(message.toolCalls.map((call) => useTool(run, tools, call)));
      history.push(message, ...results);
    }
  } catch (error) {
    return run.fail(error, history); // An abort, a timeout, or a provider that kept failing.
  }
}

/** A bad call or a failing tool does not end the run: the model reads of it, and tries again. */
async function useTool(run: Run, tools: readonly Tool[], call: ToolCall): Promise<ToolMessage> {
  const admitted = await admitCall(run, tools, call);
  return "refusal" in admitted ? admitted.refusal : executeCall(run, admitted);
}
