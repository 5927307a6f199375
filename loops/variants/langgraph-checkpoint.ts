// The tuned LangGraph loop with one change: it saves its state after every step, in memory.
import { MemorySaver } from "@langchain/langgraph";
import type { Loop } from "../../shared/agent/loop.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { createLoop as createTuned } from "../langgraph/index.ts";

export function createLoop(endpoint: Endpoint): Loop {
  return createTuned(endpoint, new MemorySaver());
}
