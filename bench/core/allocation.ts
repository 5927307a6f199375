import { GCProfiler, getHeapStatistics } from "node:v8";

/**
 * Starts counting the bytes that this process allocates on V8's heap, and gives the function that
 * stops. Unlike CPU time, the count hardly depends on what else the machine does.
 */
export function countAllocation(): () => number {
  const profiler = new GCProfiler();
  profiler.start();
  const usedBefore = getHeapStatistics().used_heap_size;
  return () => {
    const grown = getHeapStatistics().used_heap_size - usedBefore;
    const freed = profiler
      .stop()
      .statistics.map(
        ({ beforeGC, afterGC }) =>
          beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize,
      );
    return freed.reduce((total, bytes) => total + bytes, grown);
  };
}
