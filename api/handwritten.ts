export { createLoop } from "../loops/handwritten/index.ts";
