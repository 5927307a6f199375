import { describe, expect, test } from "vitest";
import { dataLines, imported, jsonLines } from "../../testing/traffic.ts";
import { post } from "../../testing/upstream.ts";
import { mean, percentile } from "../core/statistics.ts";
import { Replay } from "./backends/replay.ts";
import { simulator } from "./backends/simulator.ts";
import { callTimeMs, meanCallMs, PROFILES, paceOf } from "./profiles.ts";
import { Gateway } from "./server.ts";
import { Tokenizer } from "./tokenizer.ts";

const KEYS = Array.from({ length: 4_000 }, (_, key) => `1 ${key}`);

function expectNear(value: number, target: number, share: number): void {
  expect(Math.abs(value / target - 1), `${value} against ${target}`).toBeLessThan(share);
}

/** The text of each delta of a stream, on any protocol. */
function deltasOf(stream: string): string[] {
  return [...stream.matchAll(/^data: (\{.*)$/gm)].flatMap(([, line]) => {
    const event = JSON.parse(line);
    const delta = event.choices?.[0]?.delta ?? event.delta ?? {};
    if (typeof delta === "string") return delta || [];
    const { content, text, thinking, partial_json: json, tool_calls: calls } = delta;
    return content || text || thinking || json || calls?.[0]?.function?.arguments || [];
  });
}

test("the length of a reply changes nothing on the three older profiles", () => {
  const paces = (tokens) =>
    ["instant", "fast", "hosted"].map((name) => paceOf(PROFILES[name], "1 a", 500, tokens));
  const hostedMs = callTimeMs(PROFILES.hosted, "1 a");
  expect(paces(5_000)).toEqual(paces(1));
  expect(paces(1)).toEqual([
    { totalMs: 0, firstMs: 0 },
    { totalMs: 50, firstMs: 50 },
    { totalMs: hostedMs, firstMs: 0.4 * hostedMs },
  ]);
});

test.each(["chat", "coding"])("on %s, a longer reply ends later and starts as soon", (name) => {
  const profile = PROFILES[name];
  const [short, long] = [10, 1_000].map((tokens) => paceOf(profile, "1 a", 0, tokens));
  expect(long.firstMs).toBe(short.firstMs);
  expect(long.totalMs - long.firstMs).toBeCloseTo(100 * (short.totalMs - short.firstMs));
  const times = (tokens?) => KEYS.map((key) => callTimeMs(profile, key, tokens));
  expectNear(percentile(times(), 50), profile.medianMs, 0.03);
  expectNear(mean(times()), meanCallMs(name), 0.03);
  expectNear(mean(times(1_000)), meanCallMs(profile, 1_000), 0.03);
});

describe.concurrent.each([false, true])("replayed: %s", (isReplayed) => {
  const text = "word ".repeat(45).trim();
  const messages = [{ role: "user", content: "Hello" }];
  const conversation = { messages: [...messages, { role: "assistant", content: text }] };
  const protocols = [
    ["chat/completions", { messages }, 1.2],
    ["responses", { input: messages }, 1.2],
    ["messages", { messages, max_tokens: 100 }, 3.9],
  ] as const;

  test("chat plans a call by its reply, and streams it as the protocol's vendor does", async ({
    onTestFinished,
  }) => {
    const answering = isReplayed
      ? { replay: new Replay(imported(jsonLines([conversation])).recording) }
      : { scripts: [() => ({ text })] };
    const backend = simulator({ profile: "chat", seed: 1, ...answering });
    const planned = [];
    const gateway = await Gateway.start(async (call, response) => {
      const served = await backend(call, response);
      const key = `1 ${call.conversation} ${call.number} ${call.attempt}`;
      planned.push([served.plannedMs, callTimeMs(PROFILES.chat, key, 45)]);
      return served;
    });
    onTestFinished(() => gateway.close());
    await Promise.all(
      protocols.map(async ([path, body, tokensPerDelta]) => {
        const reply = await post(`${gateway.baseUrl}/${path}`, {
          model: "m",
          stream: true,
          ...body,
        });
        const deltas = deltasOf(reply.text);
        expect(deltas.join("")).toBe(text);
        expectNear(45 / deltas.length, tokensPerDelta, 0.15);
      }),
    );
    expect(planned).toHaveLength(3);
    for (const [plannedMs, expectedMs] of planned) expect(plannedMs).toBe(expectedMs);
  });
});

test.for([
  [
    "chat",
    // Many of the streamed calls were timed only until their headers came.
    (skip) =>
      dataLines("exchanges/fantasy/*.jsonl", skip)
        .filter(({ stream }) => !stream)
        .map(({ usage, durationMs }) => ({ tokens: usage.output, ms: durationMs })),
    0.2,
  ],
  [
    "coding",
    (skip) =>
      dataLines("coding-agent/calls.jsonl", skip)
        .flatMap(({ requests }) => requests.filter((call) => call.api_time))
        .map((call) => ({ tokens: call.out, ms: call.api_time * 1000 })),
    0.1,
  ],
])("%s has the median and the spread of real calls", ([name, read, share], { skip }) => {
  const profile = PROFILES[name];
  const calls = read(skip);
  const real = calls.map(({ ms }) => ms);
  const ours = KEYS.map((key, at) => callTimeMs(profile, key, calls[at % calls.length].tokens));
  for (const p of [10, 50, 90, 95]) expectNear(percentile(ours, p), percentile(real, p), share);
  expectNear(mean(ours), mean(real), 0.05);
  const errors = calls.map(({ tokens, ms }) =>
    Math.log(ms / callTimeMs({ ...profile, sigma: 0 }, "", tokens)),
  );
  expect(Math.abs(mean(errors))).toBeLessThan(0.02);
  expectNear(profile.sigma, Math.sqrt(mean(errors.map((error) => error ** 2))), 0.05);
});

test.for(["openai", "anthropic"])("a delta has as many tokens as %s sends", (vendor, { skip }) => {
  const tokenizer = new Tokenizer();
  const streams = dataLines("exchanges/*/*.jsonl", skip)
    .filter(({ stream, url }) => stream && url.includes(`api.${vendor}.com`))
    .map(({ response }) => deltasOf(response));
  const tokens = streams.reduce((sum, deltas) => sum + tokenizer.count(deltas.join("")), 0);
  expectNear(PROFILES.chat.tokensPerDelta[vendor], tokens / streams.flat().length, 0.05);
});
