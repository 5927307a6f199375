import { describe, expect, it } from "vitest";
import { type FailureKind, ModelError } from "../model/errors.ts";
import { DEFAULT_LIMITS } from "./limits.ts";
import { retryWaitMs } from "./retry.ts";

function waits(kind: FailureKind, random: number, askedMs?: number) {
  const error = new ModelError(kind, "", askedMs);
  return [1, 2, 3, 4, 5].map((attempt) =>
    retryWaitMs(error, attempt, DEFAULT_LIMITS, () => random),
  );
}

describe("the retry policy", () => {
  it("doubles the wait, less up to a quarter, and then gives up", () => {
    expect(waits("transient", 1)).toEqual([500, 1_000, 2_000, 4_000, undefined]);
    expect(waits("transient", 0)).toEqual([375, 750, 1_500, 3_000, undefined]);
  });

  it("spreads its tries over about a minute when throttled", () => {
    expect(waits("throttled", 1)).toEqual([5_000, 10_000, 20_000, 30_000, undefined]);
  });

  it("never waits less than it is asked to, nor over five minutes", () => {
    expect([0, 1].map((random) => waits("throttled", random, 3_000)[0])).toEqual([3_000, 3_500]);
    expect(waits("throttled", 0, 300_001)[0]).toBeUndefined();
  });

  it.each(["no_credit", "overflow", "refused"] as const)("does not retry %s", (kind) => {
    expect(waits(kind, 0, 10)[0]).toBeUndefined();
  });
});
