import { pruneMessages } from "ai";
import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { buildLoop } from "./index.ts";

export { abilities } from "./index.ts";

/** The settings of its guide to loop control, but at each step: the guide waits for 100,000 tokens. */
export function createLoop(endpoint: Endpoint): Loop {
  return buildLoop(endpoint, () => ({
    prepareStep: ({ messages }) => ({
      messages: pruneMessages({ messages, reasoning: "all", toolCalls: "before-last-3-messages" }),
    }),
  }));
}
