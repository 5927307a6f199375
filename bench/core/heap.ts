// Loading this file sets flags of V8, so only the process that is measured does.
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { survivingBytes } from "./resources.ts";

// V8 drops the bytecode of functions that have not run for a while, which would hide a leak.
setFlagsFromString("--no-flush-bytecode");

/** The live heap of a process at rest, exact enough to show a leak. */
export async function liveHeapBytes(): Promise<number> {
  let bytes = 0;
  // Finalizers run between collections, and what they release goes only in the next.
  for (let pass = 0; pass < 3; pass++) {
    await sleep(10);
    bytes = survivingBytes();
  }
  return bytes;
}
