export {
  END,
  type Graph,
  type GraphOptions,
  type GraphResult,
  parallel,
  reflect,
  runGraph,
} from "../loops/handwritten/graph.ts";
