import { OWN_LOOPS } from "../../testing/own-loops.ts";
import { checkConformance } from "./index.ts";

checkConformance("langgraph", OWN_LOOPS.langgraph);
