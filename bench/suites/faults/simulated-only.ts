import { InputError } from "../../../shared/input-error.ts";
import type { SuiteOptions } from "../suite.ts";

/** The `check` of a suite that injects faults. */
export function simulatedOnly(suite: string): (options: SuiteOptions) => void {
  return ({ source }) => {
    if (source.kind === "simulated") return;
    throw new InputError(
      `the ${suite} suite injects its faults into the simulator. Leave out --live, --base-url and --recording, or choose another --suite.`,
    );
  };
}
