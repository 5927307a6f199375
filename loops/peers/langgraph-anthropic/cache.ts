import { anthropicPromptCachingMiddleware, createAgent } from "langchain";
import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { buildLoop } from "./index.ts";

export { abilities } from "./index.ts";

export function createLoop(endpoint: Endpoint): Loop {
  // As deepagents sets it. By default the first call is not marked.
  const caching = anthropicPromptCachingMiddleware({ minMessagesToCache: 1 });
  return buildLoop(endpoint, (parts) => {
    const cached: typeof parts = { ...parts, middleware: [...parts.middleware, caching] };
    return createAgent(cached);
  });
}
