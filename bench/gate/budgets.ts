import { basename, dirname, resolve } from "node:path";
import { z } from "zod";
import { paramsText } from "../core/rows.ts";
import { readWrittenJson } from "../core/version.ts";
import { loopNamed, namesFile } from "../registry.ts";

const BUDGETS_FORMAT = 1;
/** The suites whose rows name the file of their work. */
const OWN_WORK: readonly string[] = ["workload", "load"];

// Strict, since a misspelt field would otherwise loosen a budget in silence.
const BudgetSchema = z
  .strictObject({
    suite: z.string().min(1),
    loop: z.string().min(1),
    /** Selects the rows that have all these values. */
    params: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).default({}),
    metric: z.string().min(1),
    max: z.number().optional(),
    min: z.number().optional(),
    /** Another loop. The bound is then on the ratio to its row with the same params. */
    relativeTo: z.string().min(1).optional(),
    /** Files, as for `run`. Like the file of a loop or an agent, they are found from the budgets file's folder. */
    workload: z.string().min(1).optional(),
    recording: z.string().min(1).optional(),
  })
  .refine(
    ({ suite, workload }) => !workload || OWN_WORK.includes(suite),
    '"workload" is for the suites "workload" and "load"',
  )
  .refine(
    ({ min, max }) => (min === undefined) !== (max === undefined),
    'give either "max" or "min"',
  )
  .refine(({ loop, relativeTo }) => loop !== relativeTo, '"relativeTo" must name another loop');

const FileSchema = z.object({
  format: z.literal(BUDGETS_FORMAT),
  budgets: z.array(BudgetSchema).min(1, "a gate with no budget would always pass"),
});

export type Budget = z.output<typeof BudgetSchema>;

export function readBudgets(path: string): Budget[] {
  return readWrittenJson(FileSchema, path, {
    what: "budgets file",
    format: BUDGETS_FORMAT,
    remedy: "docs/gate.md describes the format.",
  }).budgets.map((budget) => located(budget, dirname(path)));
}

/** Names each file as `run` would from here, and selects only the rows of those files. */
function located(budget: Budget, folder: string): Budget {
  const { suite, loop, relativeTo, workload, recording, params } = budget;
  // In the gateway's results, a loop is any name that its user gave.
  const named = (text: string): string =>
    suite !== "gateway" && namesFile(text) ? loopNamed(resolve(folder, text)) : text;
  const work = OWN_WORK.includes(suite) && (workload ?? recording);
  return {
    ...budget,
    loop: named(loop),
    relativeTo: relativeTo && named(relativeTo),
    workload: workload && named(workload),
    recording: recording && resolve(folder, recording),
    params: {
      ...(work && { workload: basename(work) }),
      ...(recording && !work && { profile: "recorded" }),
      ...params,
    },
  };
}

/** Names a budget in an error. */
export function budgetName({ suite, loop, metric, params }: Budget): string {
  return `the budget on ${[suite, loop, metric, paramsText(params)].join(" ").trim()}`;
}
