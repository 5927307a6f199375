// What an application adds to agent.ts for saved runs. Copy this file too, and then:
//   const checkpointer = SqliteSaver.fromConnString("runs.sqlite");
//   const agent = stockAgent({ ...options, checkpointer, middleware: approvalOf(["pay"]) });
//   const thread = { configurable: { thread_id: "order-7" }, durability: "sync" };
//   await agent.invoke(inputFor(await agent.graph.getState(thread), messages, verdict), thread);
import type { BaseMessage } from "@langchain/core/messages";
import { Command, type StateSnapshot } from "@langchain/langgraph";
import { type AgentMiddleware, type HITLRequest, humanInTheLoopMiddleware } from "langchain";

/** A call of one of these tools pauses the run until a person gives a verdict. */
export function approvalOf(toolNames: readonly string[]): AgentMiddleware[] {
  const interruptOn = Object.fromEntries(toolNames.map((name) => [name, true]));
  return toolNames.length > 0 ? [humanInTheLoopMiddleware({ interruptOn })] : [];
}

export function waitingIn({ tasks }: StateSnapshot): HITLRequest | undefined {
  return tasks.flatMap(({ interrupts }) => interrupts)[0]?.value;
}

/** Starts a new thread, answers a paused one, or goes on from the latest checkpoint with null. */
export function inputFor(
  state: StateSnapshot,
  messages: BaseMessage[],
  verdict?: "approve" | "reject",
): { messages: BaseMessage[] } | Command | null {
  if (!state.createdAt) return { messages };
  const decisions = waitingIn(state)?.actionRequests.map(() => ({ type: verdict }));
  return verdict && decisions ? new Command({ resume: { decisions } }) : null;
}
