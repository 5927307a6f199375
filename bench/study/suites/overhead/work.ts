// What the worker runs. It is apart from the suite, so that a cold start loads nothing else.
import type { Audit } from "../../../../shared/workloads/overhead.ts";
import { prepareAudits } from "../../../../shared/workloads/overhead.ts";
import type { Outcome } from "../../../../shared/workloads/workload.ts";
import type { WorkContext } from "../../../runner/worker/work.ts";

export function prepare({ newLoop }: WorkContext): (audit: Audit) => Promise<Outcome> {
  return prepareAudits(newLoop());
}
