// The patterns, wired by hand. loops/langgraph/graph-patterns.ts wires the same nodes.
import * as nodes from "../../shared/patterns/nodes.ts";
import type { Graphs, Task } from "../../shared/patterns/patterns.ts";
import { END, type Graph, parallel, reflect, runGraph } from "./graph.ts";

type Wiring = Graph<nodes.State, Task>;

const EMPTY: nodes.State = {
  plan: [],
  desk: "general",
  views: {},
  notes: [],
  draft: "",
  drafts: 0,
  feedback: null,
};

const chaining: Wiring = {
  start: "outline",
  nodes: { outline: nodes.makePlan, write: nodes.writeToPlan, polish: nodes.polish },
  routes: { outline: "write", write: "polish", polish: END },
};

const routing: Wiring = {
  start: "classify",
  nodes: {
    classify: nodes.classify,
    economy: nodes.writeAtDesk,
    environment: nodes.writeAtDesk,
    general: nodes.writeAtDesk,
  },
  routes: { classify: ({ desk }) => desk, economy: END, environment: END, general: END },
};

const fanOut: Wiring = {
  start: "weigh",
  nodes: {
    async weigh(state, task): Promise<Partial<nodes.State>> {
      const updates = await parallel(nodes.ANGLES, (angle) => nodes.weigh(angle)(state, task));
      return { views: Object.assign({}, ...updates.map(({ views }) => views)) };
    },
    merge: nodes.mergeViews,
  },
  routes: { weigh: "merge", merge: END },
};

const orchestrator: Wiring = {
  start: "orchestrate",
  nodes: {
    orchestrate: nodes.makePlan,
    async workers(state, task): Promise<Partial<nodes.State>> {
      const updates = await parallel(nodes.assignments(state), (one) => nodes.research(one, task));
      return { notes: updates.flatMap(({ notes }) => notes) };
    },
    summarise: nodes.summarise,
  },
  routes: { orchestrate: "workers", workers: "summarise", summarise: END },
};

async function evaluator(task: Task): Promise<string> {
  const { draft: last } = await reflect<Pick<nodes.State, "draft" | "drafts">>({
    write: (rejected) => nodes.redraft({ ...rejected?.draft, feedback: rejected?.feedback }, task),
    review: async (draft) => (await nodes.review(draft, task)).feedback,
    maxRounds: nodes.MAX_DRAFTS,
  });
  return last.draft;
}

const planExecute: Wiring = {
  start: "planner",
  nodes: { planner: nodes.makePlan, execute: nodes.executeStep, summarise: nodes.summarise },
  routes: {
    planner: "execute",
    execute: (state) => (nodes.hasStepsLeft(state) ? "execute" : "summarise"),
    summarise: END,
  },
};

const subAgents: Wiring = {
  start: "gather",
  nodes: { gather: nodes.gather, summarise: nodes.summarise },
  routes: { gather: "summarise", summarise: END },
};

function briefingBy(graph: Wiring): (task: Task) => Promise<string> {
  return async (task) => {
    const { stop, state, path } = await runGraph(graph, EMPTY, { context: task });
    // Every pattern bounds its own cycles, so the step limit means a bug.
    if (stop !== "end") throw new Error(`the graph did not end: ${path.join(", ")}.`);
    return state.draft;
  };
}

export const graphs: Graphs = {
  chaining: briefingBy(chaining),
  routing: briefingBy(routing),
  parallel: briefingBy(fanOut),
  orchestrator: briefingBy(orchestrator),
  evaluator,
  "plan-execute": briefingBy(planExecute),
  "sub-agents": briefingBy(subAgents),
};
