import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { buildLoop } from "./index.ts";
import { describeModel } from "./translation.ts";

export { abilities } from "./index.ts";

export function createLoop(endpoint: Endpoint): Loop {
  const model = describeModel(endpoint);
  return buildLoop(endpoint, {
    ...model,
    compat: { ...model.compat, cacheControlFormat: "anthropic" },
  });
}
