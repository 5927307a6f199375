// The one middleware that gives createAgent the shared limits, retries, errors and cache markers.
// It has only wrap hooks: before and after hooks would each add a node, and a step, to the graph.
import {
  AIMessage,
  type BaseMessage,
  SystemMessage,
  type ToolMessage,
} from "@langchain/core/messages";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { type AgentMiddleware, createMiddleware, tool } from "langchain";
import type { Stop } from "../../shared/agent/events.ts";
import type { AgentSpec, RunResult } from "../../shared/agent/loop.ts";
import type { AssistantMessage, Message, ToolCall } from "../../shared/agent/messages.ts";
import type { Run } from "../../shared/agent/run.ts";
import { admitCall, executeCall } from "../../shared/agent/tool-calls.ts";
import type { Tool, ToolArguments } from "../../shared/agent/tools.ts";
import { markedContent } from "../../shared/model/breakpoints.ts";
import type { Reply } from "../../shared/model/reply.ts";
import { toolDefinition } from "../../shared/model/wire.ts";
import { Exchange } from "./exchange.ts";
import { fromLangChain, graphName, toLangChain, withBreakpoints } from "./messages.ts";

export interface RunContext {
  readonly run: Run;
  /** The latest state in which every call has its result. A graph that throws returns none. */
  history: readonly Message[];
  /** The latest reply, whose calls the tools node is answering. */
  reply?: AssistantMessage;
  /** The answers so far, by call id. */
  results?: Map<string, Message>;
  stop?: Stop;
  readonly saving?: Saving;
}

/** What differs in a saved run, whose messages may come from another process. */
export interface Saving {
  historyOf(twins: readonly BaseMessage[]): Message[];
  twinOf(reply: Reply, history: readonly Message[]): AIMessage;
  /** Takes the latest reply and its verdict from the graph's state. */
  openRound(context: RunContext, twins: readonly BaseMessage[]): void;
}

/** Leaves a saved run before its model node, from where it can go on under a higher limit. */
export class LimitReached extends Error {}

/** Ends the run once the graph has returned. */
export function resultOf({ run, stop, history }: RunContext): RunResult {
  return stop
    ? run.end(stop, history)
    : run.end("error", history, "the graph ended with a tool call unanswered.");
}

/** What `createAgent` is given for an agent, saved or not. */
export function agentParts(
  { system, tools }: AgentSpec,
  breakpoints = false,
): {
  systemPrompt: SystemMessage;
  tools: StructuredToolInterface[];
  middleware: AgentMiddleware[];
} {
  const content = breakpoints && system.trim() ? markedContent(system) : system;
  return {
    systemPrompt: new SystemMessage({ content }),
    tools: tools.map(graphTool),
    middleware: [sharedPolicy(tools, breakpoints)],
  };
}

function sharedPolicy(tools: readonly Tool[], breakpoints = false): AgentMiddleware {
  const definitions = tools.map(toolDefinition);
  return createMiddleware({
    name: "SharedPolicy",

    async wrapModelCall(request, handler) {
      const context = request.runtime.context as unknown as RunContext;
      const { run, saving } = context;
      context.history = saving?.historyOf(request.messages) ?? request.messages.map(fromLangChain);
      context.stop = run.limitReached();
      if (context.stop && saving) throw new LimitReached();
      if (context.stop) return new AIMessage(""); // With no tool call, it routes to the end.

      const reply = await run.callModel(context.history, (prompt) => {
        const exchange = new Exchange(run, prompt);
        const messages = breakpoints ? withBreakpoints(prompt) : prompt.map(toLangChain);
        const modelSettings = exchange.callOptions();
        return exchange.reply(handler({ ...request, messages, tools: definitions, modelSettings }));
      });
      const { message, cutOff } = reply;
      const twin = saving?.twinOf(reply, context.history) ?? toLangChain(message);
      context.reply = message;
      context.results = new Map();
      if (message.toolCalls.length === 0) {
        context.history = [...context.history, message];
        context.stop = cutOff ? "truncated" : "answer";
      }
      return twin as AIMessage;
    },

    async wrapToolCall(request, handler) {
      const context = request.runtime.context as unknown as RunContext;
      context.saving?.openRound(context, request.state.messages);
      const { run, reply } = context;
      const call = reply?.toolCalls.find(({ id }) => id === request.toolCall.id) as ToolCall;
      const admitted = await admitCall(run, tools, call);
      if ("refusal" in admitted) return answer(context, admitted.refusal);
      return handler({ ...request, toolCall: { ...request.toolCall, args: admitted.args } });
    },
  });
}

/** Notes a round as soon as it is whole, so that an abort before the next node does not lose it. */
function answer(context: RunContext, result: Message & { role: "tool" }): ToolMessage {
  const { reply, results } = context;
  if (reply && results?.set(result.callId, result).size === reply.toolCalls.length) {
    const inOrder = reply.toolCalls.map(({ id }) => results.get(id) as Message);
    context.history = [...context.history, reply, ...inOrder];
  }
  return toLangChain(result) as ToolMessage;
}

/**
 * A shared tool as the tools node runs it. The middleware shows the model the real schema and
 * validates against it, so this one is open: LangGraph is not made to validate twice.
 */
function graphTool(shared: Tool): StructuredToolInterface {
  return tool(
    async (args, { context, toolCall }) => {
      const call = { id: toolCall?.id ?? "", tool: shared, args: args as ToolArguments };
      return answer(context as RunContext, await executeCall((context as RunContext).run, call));
    },
    { name: graphName(shared.name), description: shared.description, schema: { type: "object" } },
  );
}
