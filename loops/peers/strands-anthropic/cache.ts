import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { buildLoop } from "./index.ts";

export { abilities } from "./index.ts";

export function createLoop(endpoint: Endpoint): Loop {
  return buildLoop(endpoint, { cacheConfig: { strategy: "auto" } });
}
