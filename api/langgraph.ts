export { createLoop } from "../loops/langgraph/index.ts";
