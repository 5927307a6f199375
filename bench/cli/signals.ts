import { constants } from "node:os";
import { notify } from "../core/terminal.ts";

/** Exiting ends the child processes. Files are written in one synchronous step, so none is torn. */
export function exitOnSignals(): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      notify("loop-bench: interrupted. What was unfinished is not stored.");
      process.exit(128 + constants.signals[signal]);
    });
  }
}
