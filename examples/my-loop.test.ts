import { checkConformance } from "agent-loop-bench/conformance";
import * as myLoop from "./my-loop.ts";

checkConformance("my-loop", myLoop);
