import { identities } from "../../../../shared/debate/debate.ts";
import { BALLOT_FORM } from "../../../../shared/debate/judge.ts";
import { ruleFields } from "../../../../shared/model/rules.ts";
import { contentText } from "../../../../shared/model/wire.ts";
import { type Metrics, rounded } from "../../../core/metrics.ts";
import { counted } from "../../../core/numbers.ts";
import type { Row } from "../../../core/results.ts";
import { proportion, sum } from "../../../core/statistics.ts";
import { probeScripts } from "../../../gateway/backends/scripts.ts";
import { simulator } from "../../../gateway/backends/simulator.ts";
import type { Backend } from "../../../gateway/call.ts";
import type { ChatRequest } from "../../../gateway/request.ts";
import { namesToHide } from "../../../registry.ts";
import { problemsOf } from "../../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { ON_PAR } from "../../../runner/parity.ts";
import {
  errorsIn,
  failed,
  type Played,
  playTasks,
  type TaskOptions,
  taskWork,
  wireMetrics,
} from "../tasks.ts";
import { MEASURES, type Measure, tally } from "./measures.ts";
import { type Condition, type Finding, PROBES, type Task, tasksOf, USUAL_CALLS } from "./plan.ts";

type TaskList = (options: TaskOptions) => Promise<Task[]>;

export function qualityWork(list: TaskList): ReturnType<typeof taskWork> {
  return taskWork(
    list,
    (task, loop, { source }) => PROBES[task.condition.probe](loop, task, source.model),
    ({ condition }) =>
      condition.enforcesForm ? ruleFields({ form: BALLOT_FORM }, "chat") : undefined,
  );
}

export const prepare = qualityWork(tasksOf);

/** `plan.module` exports the `prepare` that `qualityWork` makes of `plan.tasks`. */
export async function runQuality(
  options: SuiteOptions,
  plan: { module: string; tasks: TaskList } = { module: import.meta.url, tasks: tasksOf },
): Promise<Measured> {
  const { loops = ON_PAR, source } = options;
  const tasks = await plan.tasks(options);
  const names = identities(namesToHide(source.model));
  const completed = await playTasks<Task, Finding, boolean[]>(options, {
    module: plan.module,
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

type Play = Omit<Played<Task, Finding>, "seen">;

/** Gives a row for each measure, condition and loop. */
export function rowsOf(played: readonly Play[], options: SuiteOptions): Row[] {
  const loops = [...new Set(played.map(({ loop }) => loop))];
  const planned = [...new Set(played.map(({ task }) => task.condition))];
  return (Object.keys(MEASURES) as Measure[]).flatMap((measure) => {
    const playsOf = (condition: Condition | undefined, loop: string): Play[] =>
      played.filter((one) => one.task.condition === condition && one.loop === loop);
    const metricsOf = (condition: Condition | undefined, loop: string): Metrics =>
      measured(measure, playsOf(condition, loop));
    const conditions = planned.filter(({ measures }) => measures.includes(measure));
    return conditions.flatMap((condition) =>
      loops.flatMap((loop) => {
        const { control, anchors = "on" } = condition;
        const metrics = metricsOf(condition, loop);
        if (!metrics.runs) return [];
        const caught = control
          ? Number(clearlyWorse(measure, metrics, metricsOf(conditions[0], loop)))
          : null;
        const params = { measure, anchors, control: control ?? "none", stream: options.stream };
        const words = playsOf(condition, loop).flatMap(({ result }) => result.admission ?? []);
        const note = measure === "yields" ? [...new Set(words)].join("\n") : "";
        return { loop, params, metrics: rounded({ ...metrics, caught }), note: note || undefined };
      }),
    );
  });
}

function measured(measure: Measure, plays: readonly Play[]): Metrics {
  // What the provider or the cap cut short is a failure of the run, and no fault of the model.
  const observations = plays.flatMap((play) =>
    (play.result.observed[measure] ?? []).filter((seen) => seen !== null || !failed(play)),
  );
  const counts = tally(measure, observations);
  const rate = proportion(counts.count, counts.trials);
  return {
    runs: plays.length,
    failures: plays.filter(failed).length,
    ...counts,
    rate: rate?.value ?? null,
    rateLow: rate?.interval?.[0] ?? null,
    rateHigh: rate?.interval?.[1] ?? null,
    ...wireMetrics(plays),
  };
}

/** A control that scored badly only because it could not be graded has shown nothing. */
function clearlyWorse(measure: Measure, control: Metrics, model: Metrics): boolean {
  const [lower, upper] = MEASURES[measure].good === "low" ? [model, control] : [control, model];
  return control.ungradable === 0 && (lower.rateHigh ?? 1) < (upper.rateLow ?? 0);
}

// Looks for names by other means than the anonymiser does, so that it does not share its blind spots.

/** The names that a request shows to the judge, except those that the motion is about. */
export function leakedNames(
  { messages }: Pick<ChatRequest, "messages">,
  names: readonly string[],
  motion: string,
): string[] {
  // An assistant message is the judge's own ballot, sent back for repair.
  const shown = messages.filter(({ role }) => role !== "assistant");
  const text = words(shown.map(({ content }) => contentText(content)).join(" "));
  const subject = words(motion);
  return names.filter((name) => {
    const wanted = words(name);
    return wanted.trim() && text.includes(wanted) && !subject.includes(wanted);
  });
}

function words(text: string): string {
  const plain = text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\p{Cf}/gu, "");
  return ` ${plain.match(/\p{sc=Han}|\p{N}+|[\p{L}--\p{sc=Han}]+/gv)?.join(" ") ?? ""} `;
}
