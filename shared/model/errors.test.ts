import { describe, expect, it } from "vitest";
import { httpError } from "./errors.ts";

describe("httpError", () => {
  it.each([
    [400, "This model's maximum context length is 4096 tokens"],
    [400, "Range of input length should be [1, 6000]"],
    [400, "prompt is too long: 9 > 8"],
    [400, "The input token count (9) exceeds the maximum"],
    [400, "the request exceeds the available context size"],
    [413, ""],
  ])("knows %i %j for an overflow", (status, message) => {
    expect(httpError(status, {}, JSON.stringify({ error: { message } })).kind).toBe("overflow");
  });

  it("reads the kind of failure before it strikes a key that is part of a word", () => {
    expect(httpError(400, {}, "context_length_exceeded", "x").kind).toBe("overflow");
  });

  it.each([
    [{ "retry-after": "3" }, 3_000],
    [{ "retry-after": "3", "retry-after-ms": "250" }, 250],
    [{ "retry-after": "Wed, 01 Jan 2020 00:00:00 GMT" }, 0],
    [{ "retry-after": "soon" }, undefined],
    [{}, undefined],
  ])("reads the wait from %j", (headers, waitMs) => {
    expect(httpError(429, headers, "").retryAfterMs).toBe(waitMs);
  });

  it("reads a date as the time until then", () => {
    const headers = { "retry-after": new Date(Date.now() + 100_000).toUTCString() };
    expect(httpError(503, headers, "").retryAfterMs).toBeCloseTo(100_000, -4);
  });
});
