// The patterns as StateGraphs. Each is compiled once, has only the channels that it uses, and takes
// its task from the run's context. Annotations spare it a check of the state against a schema.
import { Annotation, END, type Runtime, Send, START, StateGraph } from "@langchain/langgraph";
import * as nodes from "../../shared/patterns/nodes.ts";
import type { GraphPattern, Graphs, Task } from "../../shared/patterns/patterns.ts";
import { DESKS } from "../../shared/patterns/roles.ts";

type State = nodes.State;

const Context = Annotation.Root({ task: Annotation<Task> });
const draft = Annotation<State["draft"]>;
const plan = Annotation<State["plan"]>;

function node<Input, Update>(
  logic: (input: Input, task: Task) => Promise<Update>,
): (input: Input, runtime: Runtime<typeof Context.State>) => Promise<Update> {
  return (input, { context }) => logic(input, context?.task as Task);
}

const chaining = new StateGraph(Annotation.Root({ plan, draft }), Context)
  .addNode("outline", node(nodes.makePlan))
  .addNode("write", node(nodes.writeToPlan))
  .addNode("polish", node(nodes.polish))
  .addEdge(START, "outline")
  .addEdge("outline", "write")
  .addEdge("write", "polish")
  .addEdge("polish", END)
  .compile();

const routing = new StateGraph(Annotation.Root({ desk: Annotation<nodes.Desk>, draft }), Context)
  .addNode("classify", node(nodes.classify))
  .addNode("economy", node(nodes.writeAtDesk))
  .addNode("environment", node(nodes.writeAtDesk))
  .addNode("general", node(nodes.writeAtDesk))
  .addEdge(START, "classify")
  .addConditionalEdges("classify", ({ desk }) => desk, [...DESKS])
  .addEdge("economy", END)
  .addEdge("environment", END)
  .addEdge("general", END)
  .compile();

const views = Annotation<State["views"]>({
  reducer: (all, some) => ({ ...all, ...some }),
  default: () => ({}),
});

const parallel = new StateGraph(Annotation.Root({ views, draft }), Context)
  .addNode("benefits", node(nodes.weigh("benefits")))
  .addNode("costs", node(nodes.weigh("costs")))
  .addNode("risks", node(nodes.weigh("risks")))
  .addNode("merge", node(nodes.mergeViews))
  .addEdge(START, "benefits")
  .addEdge(START, "costs")
  .addEdge(START, "risks")
  .addEdge([...nodes.ANGLES], "merge")
  .addEdge("merge", END)
  .compile();

const joinedNotes = Annotation<State["notes"]>({
  reducer: (all, some) => [...all, ...some],
  default: () => [],
});

const orchestrator = new StateGraph(Annotation.Root({ plan, notes: joinedNotes, draft }), Context)
  .addNode("orchestrate", node(nodes.makePlan))
  .addNode("worker", node(nodes.research))
  .addNode("summarise", node(nodes.summarise))
  .addEdge(START, "orchestrate")
  .addConditionalEdges(
    "orchestrate",
    (state) => nodes.assignments(state).map((assignment) => new Send("worker", assignment)),
    ["worker"],
  )
  .addEdge("worker", "summarise")
  .addEdge("summarise", END)
  .compile();

const reviewed = { draft, drafts: Annotation<number>, feedback: Annotation<State["feedback"]> };

const evaluator = new StateGraph(Annotation.Root(reviewed), Context)
  .addNode("write", node(nodes.redraft))
  .addNode("review", node(nodes.review))
  .addEdge(START, "write")
  .addEdge("write", "review")
  .addConditionalEdges(
    "review",
    ({ feedback, drafts }) => (feedback !== null && drafts < nodes.MAX_DRAFTS ? "write" : END),
    ["write", END],
  )
  .compile();

const notes = Annotation<State["notes"]>({ reducer: (_, all) => all, default: () => [] });

const planExecute = new StateGraph(Annotation.Root({ plan, notes, draft }), Context)
  .addNode("planner", node(nodes.makePlan))
  .addNode("execute", node(nodes.executeStep))
  .addNode("summarise", node(nodes.summarise))
  .addEdge(START, "planner")
  .addEdge("planner", "execute")
  .addConditionalEdges(
    "execute",
    (state) => (nodes.hasStepsLeft(state) ? "execute" : "summarise"),
    ["execute", "summarise"],
  )
  .addEdge("summarise", END)
  .compile();

const subAgents = new StateGraph(Annotation.Root({ notes, draft }), Context)
  .addNode("gather", node(nodes.gather))
  .addNode("summarise", node(nodes.summarise))
  .addEdge(START, "gather")
  .addEdge("gather", "summarise")
  .addEdge("summarise", END)
  .compile();

interface Compiled {
  invoke(input: object, config: { context: { task: Task } }): Promise<{ draft: string }>;
}

export const compiled = {
  chaining,
  routing,
  parallel,
  orchestrator,
  evaluator,
  "plan-execute": planExecute,
  "sub-agents": subAgents,
} satisfies Record<GraphPattern, Compiled>;

export const graphs = Object.fromEntries(
  Object.entries<Compiled>(compiled).map(([pattern, graph]) => [
    pattern,
    async (task: Task) => (await graph.invoke({}, { context: { task } })).draft,
  ]),
) as Graphs;
