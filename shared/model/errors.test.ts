import { describe, expect, it } from "vitest";
import { errorInReply, httpError } from "./errors.ts";

describe("OpenRouter's metadata", () => {
  const errorOf = (code, metadata) => ({ code, message: "Provider returned error", metadata });
  const refusal = (code, metadata, key?: string) =>
    httpError(code, {}, JSON.stringify({ error: errorOf(code, metadata) }), key);

  it.each([
    [
      402,
      { limit_source: "openrouter_in_flight_budget", error_type: "payment_required" },
      "throttled",
    ],
    [402, { limit_source: "openrouter_credits", reason: "weight_exceeds_budget" }, "no_credit"],
    [402, { limit_source: "openrouter_key_limit" }, "no_credit"],
    [429, { error_type: "rate_limit_exceeded", provider_code: "insufficient_quota" }, "throttled"],
    [400, { error_type: "context_length_exceeded" }, "overflow"],
    [400, { error_type: "invalid_request", raw: "prompt is too long" }, "overflow"],
    [400, { error_type: "invalid_request" }, "refused"],
    [403, { reasons: ["x"], flagged_input: "rate_limit_exceeded" }, "refused"],
    [403, { patterns: ["prompt is too long"] }, "refused"],
    [500, { error_type: "unmapped" }, "transient"],
    [503, { error_type: "a_new_type" }, "transient"],
  ])("makes %i with %j %s, as a status and inside a 200", (code, metadata, kind) => {
    expect([refusal(code, metadata).kind, errorInReply(errorOf(code, metadata)).kind]).toEqual([
      kind,
      kind,
    ]);
  });

  it("goes by the type where the code is only server_error", () => {
    const error = { code: "server_error", message: "Invalid credentials" };
    expect(errorInReply({ error, error_type: "authentication" }).kind).toBe("refused");
  });

  it("gives the words of the provider behind it, without the key", () => {
    const raw = JSON.stringify({ error: { message: "Bad tool for sk-0123456789" } });
    expect(refusal(400, { provider_name: "Acme", raw }, "sk-0123456789").message).toContain(
      'Acme said: "Bad tool for [key]"',
    );
  });

  it("gives its remedy, and does not call the account empty, when a key has met its limit", () => {
    const metadata = {
      limit_source: "openrouter_key_limit",
      remedy_hint: "Raise the key's limit.",
    };
    expect(refusal(402, metadata).message).toMatch(/error"\. Raise the key's limit\.$/);
  });
});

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
