import { InputError } from "../../shared/input-error.ts";
import type { SuiteOptions } from "./suite.ts";

/** The `check` of a suite that cannot use a provider or a recording. */
export function simulatedOnly(suite: string): (options: SuiteOptions) => void {
  return ({ source }) => {
    if (source.kind === "simulated") return;
    throw new InputError(
      `the ${suite} suite runs only on the simulator. Leave out --live, --base-url and --recording, or choose another --suite.`,
    );
  };
}
