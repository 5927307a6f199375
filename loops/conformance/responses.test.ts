import { OWN_LOOPS } from "../../testing/own-loops.ts";
import * as stock from "../stock/index.ts";
import { onResponses } from "./harness.ts";
import { checkConformance } from "./index.ts";

for (const [name, module] of Object.entries({ ...OWN_LOOPS, stock })) {
  checkConformance(`${name} on Responses`, onResponses(module));
}
