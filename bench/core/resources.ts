// The one way in which a process measures its own CPU time and memory.

import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

export interface Resources {
  readonly windowMs: number;
  /** This and the memory are NaN for a process that cannot be measured. */
  readonly cpuMs: number;
  readonly peakRssMb: number;
  /** What survived a full collection as the window closed, where that was measured. */
  readonly liveHeapMb?: number;
  /** The share of the time in which the event loop was not waiting. */
  readonly busyShare: number;
  /** What the process allocated on V8's heap, where that was counted. */
  readonly allocatedBytes?: number;
  /** The share of one core that the sender of the load used, where that is another process. */
  readonly generatorCpuShare?: number;
}

/** Reading the resident size takes a system call, which would show in the cheapest loops. */
const RSS_SAMPLE_MS = 100;

/** Opens a window of measurement, and gives the function that closes it. */
export function measureResources(): () => Resources {
  let peakBytes = 0;
  const sample = (): void => {
    peakBytes = Math.max(peakBytes, process.memoryUsage.rss());
  };
  const sampler = setInterval(sample, RSS_SAMPLE_MS).unref();
  const highestKib = process.resourceUsage().maxRSS;
  const busy = performance.eventLoopUtilization();
  const startedAt = performance.now();
  const cpu = process.cpuUsage();
  return () => {
    const { user, system } = process.cpuUsage(cpu);
    const windowMs = performance.now() - startedAt;
    clearInterval(sampler);
    sample();
    // Work that blocks the process takes no sample, but the system notes each new high.
    const { maxRSS } = process.resourceUsage();
    if (maxRSS > highestKib) peakBytes = Math.max(peakBytes, maxRSS * 1024);
    const busyShare = performance.eventLoopUtilization(busy).utilization;
    return { windowMs, cpuMs: (user + system) / 1000, peakRssMb: peakBytes / 1e6, busyShare };
  };
}

let collect: (() => void) | undefined;

/** What survives one full collection. Buffers count too, though they lie outside V8's heap. */
export function survivingBytes(): number {
  setFlagsFromString("--expose-gc");
  collect ??= runInNewContext("gc") as () => void;
  collect();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}
