import { Failure } from "../../bench/core/failure.ts";

/** Runs a script's body, and shows a `Failure` as one line. */
export async function reportingFailure(main: () => Promise<void>): Promise<void> {
  try {
    await main();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    console.error(`loop-bench: ${error.message}`);
    process.exitCode = 1;
  }
}
