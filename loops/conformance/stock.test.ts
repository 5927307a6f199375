import * as stock from "../stock/index.ts";
import { checkConformance } from "./index.ts";

checkConformance("langgraph-stock", stock);
