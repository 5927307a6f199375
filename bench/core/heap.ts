// Loading this file sets flags of V8, so only the process that is measured does.
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

setFlagsFromString("--expose-gc");
// V8 drops the bytecode of functions that have not run for a while, which would hide a leak.
setFlagsFromString("--no-flush-bytecode");
const collect = runInNewContext("gc") as () => void;

/** What survives a full collection. Buffers count too, though they lie outside V8's heap. */
export async function liveHeapBytes(): Promise<number> {
  // Finalizers run between collections, and what they release goes only in the next.
  for (let pass = 0; pass < 3; pass++) {
    await sleep(10);
    collect();
  }
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}
