// Keeps the gateway's event loop and the measured one on different cores. It takes Linux's taskset,
// and elsewhere the system places them.
import { spawnSync } from "node:child_process";
import { InputError } from "../../shared/input-error.ts";

export const GATEWAY_CORES = "LOOP_BENCH_GATEWAY_CORES";

/** With the value 0, the system places every process. */
export function confinesGateway(): boolean {
  const count = process.env[GATEWAY_CORES] || "1";
  if (count === "0" || count === "1") return count === "1";
  throw new InputError(
    `${GATEWAY_CORES} must be 0 or 1, since the gateway has one thread. Unset it.`,
  );
}

/** The cores of each side, as taskset's masks. */
export interface CoreSplit {
  readonly gateway: bigint;
  readonly measured: bigint;
}

/** The gateway gets the last of the cores that this process may use. Undefined if none would be left. */
export function splitCores(allowed = coresOf(process.pid)): CoreSplit | undefined {
  const measured = allowed & ~(1n << BigInt(allowed.toString(2).length - 1));
  return measured > 0n ? { gateway: allowed ^ measured, measured } : undefined;
}

export function coresOf(pid: number): bigint {
  const { stdout } = spawnSync("taskset", ["-p", String(pid)], { encoding: "utf8" });
  return BigInt(`0x${/([0-9a-f]+)\s*$/.exec(stdout ?? "")?.[1] ?? 0}`);
}

/**
 * Moves a process's main thread, and with it any thread or process that it starts later. V8's
 * collector and compiler keep all the cores, as they would have in production.
 */
export function confine(pid: number, cores: bigint): void {
  spawnSync("taskset", ["-p", cores.toString(16), String(pid)]);
}
