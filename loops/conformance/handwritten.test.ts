import { OWN_LOOPS } from "../../testing/own-loops.ts";
import { checkConformance } from "./index.ts";

checkConformance("handwritten", OWN_LOOPS.handwritten);
