export { checkConformance } from "../loops/conformance/index.ts";
