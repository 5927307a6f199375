// Real providers' requests and responses, on all three protocols.
import { expect, onTestFinished, test } from "vitest";
import { addUsage, NO_USAGE } from "../../../shared/agent/usage.ts";
import { dataLines, imported, jsonLines } from "../../../testing/traffic.ts";
import { forwardTo, json, post, stream } from "../../../testing/upstream.ts";
import { Replay } from "../backends/replay.ts";
import { simulator } from "../backends/simulator.ts";
import { startStandalone } from "../standalone.ts";

const PATHS = { chat: "chat/completions", responses: "responses", messages: "messages" };

const exchanges = (skip) => dataLines("exchanges/*/*.jsonl", skip);

test("each real reply reaches the client unchanged, and is metered exactly", async ({ skip }) => {
  const all = exchanges(skip);
  let current = all[0];
  const gateway = await forwardTo((...given) =>
    (current.stream ? stream : json)(current.response)(...given),
  );
  let usage = NO_USAGE;
  for (current of all) {
    const { text } = await post(`${gateway.baseUrl}/${PATHS[current.api]}`, current.request);
    expect(text).toBe(current.response);
    expect(JSON.parse(gateway.requests.at(-1).body)).toEqual(current.request);
    usage = addUsage(usage, current.usage);
    expect(gateway.statement().usage, current.cassette).toEqual(usage);
  }
  expect(gateway.statement()).toMatchObject({
    calls: 151,
    failedCalls: 0,
    unreadCalls: 0,
    unreconciledCalls: 0,
  });
});

test("each real cassette is imported, and its requests find their replies", async ({ skip }) => {
  const all = exchanges(skip);
  expect(imported(jsonLines(all)).totals).toMatchObject({
    calls: 151,
    inputTokens: all.reduce((sum, { usage }) => sum + usage.input, 0),
  });
  for (const [cassette, calls] of Map.groupBy(all, (one) => one.cassette)) {
    const replay = new Replay(imported(jsonLines(calls)).recording);
    const gateway = await startStandalone({
      backend: simulator({ profile: "instant", seed: 1, replay }),
    });
    onTestFinished(gateway.close);
    for (const { api, request } of calls) await post(`${gateway.baseUrl}/${PATHS[api]}`, request);
    const { input } = calls.map(({ usage }) => usage).reduce(addUsage);
    expect(gateway.statement(), cassette).toMatchObject({
      failedCalls: 0,
      unmatchedCalls: 0,
      usage: { input },
    });
  }
});
