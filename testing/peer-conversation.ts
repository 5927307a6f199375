// Holds the 20-turn conversation with each loop that is named, and prints what the gateway counted.

import { simulator } from "../bench/gateway/backends/simulator.ts";
import { Gateway } from "../bench/gateway/server.ts";
import { type LoopName, loadLoop } from "../bench/registry.ts";
import { prepareConversations } from "../shared/workloads/conversation.ts";

const results: Record<string, object> = {};
for (const name of process.argv.slice(2)) {
  const gateway = await Gateway.start(
    simulator({ profile: "instant", seed: 1, cache: "explicit" }),
  );
  const loop = (await loadLoop(name as LoopName))({ baseUrl: gateway.baseUrl, model: "simulated" });
  const outcome = await prepareConversations(loop)({ id: "c", number: 0, stream: true });
  const { calls, usage } = gateway.ledger.totals(["c"]);
  const last = [...gateway.ledger.conversationsOf("c").values()].flat().at(-1);
  results[name] = { ...outcome, calls, ...usage, lastInput: last?.usage.input };
  await loop.close();
  await gateway.close();
}
console.log(JSON.stringify(results));
