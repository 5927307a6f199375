import { createDeepAgent } from "deepagents";
import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { buildLoop } from "./index.ts";

export { abilities } from "./index.ts";

/** The `beforeAgent` hooks of its own middleware. */
const OPENING_STEPS = 2;

/** It turns caching on by itself, when its model is ChatAnthropic. */
export function createLoop(endpoint: Endpoint): Loop {
  return buildLoop(endpoint, (parts) => createDeepAgent(parts), OPENING_STEPS);
}
