import { identities } from "../../../shared/debate/debate.ts";
import { counted } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { sum } from "../../core/statistics.ts";
import { probeScripts } from "../../gateway/backends/scripts.ts";
import { simulator } from "../../gateway/backends/simulator.ts";
import type { Backend } from "../../gateway/server.ts";
import { namesToHide } from "../../registry.ts";
import { errorsIn, playTasks, taskWork } from "../../runner/drivers/tasks.ts";
import { problemsOf } from "../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { ON_PAR } from "../../runner/parity.ts";
import { leakedNames } from "./leaks.ts";
import { type Finding, PROBES } from "./observe.ts";
import { type Task, tasksOf, USUAL_CALLS } from "./plan.ts";
import { rowsOf } from "./rows.ts";

export const prepare = taskWork(tasksOf, (task, loop, { source }) =>
  PROBES[task.condition.probe](loop, task, source.model),
);

export async function runQuality(options: SuiteOptions): Promise<Measured> {
  const { loops = ON_PAR, source } = options;
  const tasks = await tasksOf(options);
  const names = identities(namesToHide(source.model));
  const completed = await playTasks<Task, Finding, boolean[]>(options, {
    module: import.meta.url,
    loops,
    tasks,
    plannedCalls: loops.length * sum(tasks.map(({ condition }) => USUAL_CALLS[condition.probe])),
    parity: "required",
    around(task, given): { backend: Backend; seen: boolean[] } {
      const model = source.kind === "live" ? given : scriptedModel(task, options);
      const leaks: boolean[] = [];
      const backend: Backend = (call, response) => {
        if (call.conversation.includes("/judge-") && call.attempt === 1) {
          leaks.push(leakedNames(call.request, names, task.motion).length > 0);
        }
        return model(call, response);
      };
      return { backend, seen: leaks };
    },
  });
  const played = completed.played.map(({ result, seen: leaks, ...play }) => ({
    ...play,
    result: { ...result, observed: { ...result.observed, leaks } },
  }));
  const rows = rowsOf(played, options);
  const failures = errorsIn(played, "trial");
  const problem = completed.stopped ?? failures ?? rows.map(flawIn).find(Boolean);
  return { rows, parity: completed.parity, problem: problemsOf(completed, problem) };
}

function scriptedModel({ condition: { control } }: Task, { seed, cache }: SuiteOptions): Backend {
  const scripts = probeScripts(control === "anonymiser-off" ? undefined : control);
  return simulator({ profile: "instant", seed, cache, scripts });
}

/** A model's poor score is a result. These two are faults of the debate or of this suite. */
function flawIn({ loop, params: { measure, control }, metrics }: Row): string | undefined {
  if (metrics.caught === 0) return `the control ${control} was not caught on ${loop}.`;
  if (measure !== "leaks" || control !== "none" || !metrics.count) return undefined;
  return `a name reached the judge in ${counted(metrics.count, "request")} on ${loop}.`;
}
