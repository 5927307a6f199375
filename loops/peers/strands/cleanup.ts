import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { buildLoop, WITHOUT_SUMMARIES } from "./index.ts";

export { WITHOUT_SUMMARIES as abilities } from "./index.ts";

export function createLoop(endpoint: Endpoint): Loop {
  return buildLoop(
    endpoint,
    () => ({ contextManager: { strategies: ["staleToolCleanup"] } }),
    WITHOUT_SUMMARIES,
  );
}
