import type { Script } from "../../shared/agent/script.ts";
import { debaterScript, judgeScript } from "../../shared/debate/debate.script.ts";
import { askScript } from "../../shared/workloads/ask.script.ts";
import { gatesScript } from "../../shared/workloads/faults.script.ts";

/** The simulator's models. The first that knows a request answers it, and the last knows all. */
export const SCRIPTS: readonly Script[] = [debaterScript, judgeScript, gatesScript, askScript];
