// The code chooses each step: shorten a headline until it fits. Usage: node examples/graph.ts
import { END, type Graph, runGraph } from "agent-loop-bench/graph";

interface State {
  readonly headline: string;
  readonly fits: boolean;
}

const graph: Graph<State, { width: number }, "measure" | "shorten"> = {
  start: "measure",
  nodes: {
    measure: ({ headline }, { width }) => ({ fits: headline.length <= width }),
    // A node may be asynchronous, and could run a whole agent here.
    shorten: ({ headline }) => ({ headline: headline.replace(/ \S+$/, "") }),
  },
  routes: { measure: ({ fits }) => (fits ? END : "shorten"), shorten: "measure" },
};

const input = { headline: "Harbour reopens after storm", fits: false };
const { state, path } = await runGraph(graph, input, { context: { width: 20 } });
console.log(`${path.join(" > ")}: ${state.headline}`);
