import { InputError } from "../../shared/input-error.ts";
import type { SuiteOptions } from "./suite.ts";

/** The `check` of a suite that takes a live model, but can neither record it nor play it back. */
export function noRecordings(suite: string): (options: SuiteOptions) => void {
  return ({ source }) => {
    if (source.kind === "simulated" || (source.kind === "live" && !source.live.record)) return;
    throw new InputError(
      `recordings are for the debate, workload and load suites, and not for ${suite}. Leave out --record and --recording, or choose another --suite.`,
    );
  };
}
