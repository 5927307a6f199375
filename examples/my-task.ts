// A workload of your own: loop-bench run --workload ./my-task.ts
import { currentTurn, defineTool, defineWorkload } from "agent-loop-bench";
import { z } from "zod";

const ORDERS: Record<string, string> = {
  A17: "shipped on 3 May",
  B42: "waiting for payment",
};

const findOrder = defineTool({
  name: "find_order",
  description: "Gives the state of an order.",
  schema: z.object({ id: z.string().describe("Such as A17") }),
  run: ({ id }) => ORDERS[id] ?? "not in our records",
});

export default defineWorkload({
  system: "You answer questions about orders. Look each one up, and then answer in one sentence.",
  tools: [findOrder],
  prompts: ["Where is order A17?", "Have B42 and A17 left yet?", "What became of order Z99?"],

  // The simulator's model. A live run or a recording needs none.
  script(request) {
    const { cue, results } = currentTurn(request);
    const ids = cue.match(/[A-Z]\d+/g) ?? [];
    if (results.length === 0)
      return { calls: ids.map((id) => ({ name: "find_order", args: { id } })) };
    return { text: `${ids.map((id, at) => `${id} is ${results[at]}`).join(", and ")}.` };
  },
});
