import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { CONVERSATION_HEADER } from "../../shared/model/endpoint.ts";
import { seededRandom } from "../../shared/random.ts";
import { ROOT, tempFolder } from "../../testing/cli.ts";
import { loadLoop, loadWorkload } from "../registry.ts";
import { GatewayHost } from "../runner/host/gateway-host.ts";
import { onConversations } from "../traffic/play.ts";
import { readRecording } from "../traffic/recording.ts";
import { select } from "../traffic/selection.ts";
import { partInKey } from "../traffic/turns.ts";
import { firstPromptDifference } from "./parity.ts";

const SIMULATED = { kind: "simulated", profile: "instant", seed: 1 };
const BOOKSHOP = { ...SIMULATED, kind: "recorded", path: join(ROOT, "examples/bookshop.jsonl") };
const WORK = {
  debate: async (loop) => (await loadWorkload("debate"))(loop, { hiddenNames: [] }),
  recording: (loop) =>
    onConversations(loop, select(readRecording(BOOKSHOP.path), { most: 4, seed: 1 }).conversations),
};

async function startHost() {
  const host = await GatewayHost.start();
  onTestFinished(() => host.gateway.close());
  return host;
}

/** As a player does for an agent, it tells the gateway of each turn, and sends no header. */
async function postBare(host, { key, opens, closes, ...call }) {
  const [play, { conversation, number }] = [key.split("/")[0], partInKey(key)];
  if (opens) await host.beginTurn({ play, conversation, number, otherPrompts: "none" });
  await post(host, call);
  if (closes) await host.endTurn(play, 0);
}

async function post(host, { path = "/chat/completions", body, key, bare, ...turn }) {
  if (bare) return postBare(host, { path, body, key, ...turn });
  const headers = key ? { [CONVERSATION_HEADER]: key } : {};
  const response = await fetch(host.gateway.baseUrl + path, { method: "POST", headers, body });
  expect(response.status).toBe(200);
  return response.text();
}

/** The requests of each run. Runs whose numbers are three apart do the same work. */
async function capture(spec, work, endpoint, ids) {
  const host = await startHost();
  const runs = ids.map(() => []);
  await host.begin(spec, (model) => (call, response) => {
    const { body, conversation: key, protocol } = call;
    runs[ids.indexOf(key.split("/")[0])].push({ body, key, path: protocol.path });
    return model(call, response);
  });
  const loop = (await loadLoop("handwritten"))({
    baseUrl: host.gateway.baseUrl,
    model: "m",
    ...endpoint,
  });
  const play = await WORK[work](loop);
  for (const [at, id] of ids.entries())
    expect((await play({ id, number: at % 3, stream: true })).stop).toBe("answer");
  await loop.close();
  return runs;
}

/** Plays the runs into each other, in a seeded order, on a clock that passes the cache's lifetime now and then. */
async function interleave(host, runs) {
  const random = seededRandom("arrivals");
  const waiting = runs.map((calls) => [...calls]);
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  await host.openWindow();
  for (
    let ms = 0;
    waiting.some((calls) => calls.length > 0);
    ms += random() < 0.05 ? 400_000 : 1_000
  ) {
    clock.mockReturnValue(ms);
    const call = waiting[Math.floor(random() * waiting.length)].shift();
    if (call) await post(host, call);
  }
  clock.mockRestore();
  return host.closeWindow();
}

const countsOf = ({ ledger }, ids) =>
  ids.flatMap((id) =>
    [...ledger.conversationsOf(id)].map(([key, entries]) => [
      key,
      entries.map(({ number, attempt, usage }) => ({ number, attempt, ...usage })),
    ]),
  );

test.each([
  ["debates", SIMULATED, "debate", {}],
  [
    "debates with cache markers",
    { ...SIMULATED, cache: "explicit" },
    "debate",
    { breakpoints: true },
  ],
  ["debates on a server's cache", { ...SIMULATED, cache: "llama.cpp" }, "debate", {}],
  ["debates on the Responses API", SIMULATED, "debate", { api: "responses" }],
  ["recorded conversations", BOOKSHOP, "recording", {}],
  ["an agent's conversations, which have no header", BOOKSHOP, "recording", {}, "bare"],
])("%s are counted alike, rehearsed or not", async (_name, spec, work, endpoint, bare) => {
  const ids = ["s1-1", "s1-22", "s1-333", "run-4444", "x-5", "s1-66"];
  const captured = await capture(spec, work, endpoint, ["warm-1", "warm-2", "warm-3", ...ids]);
  const [first, second, , ...runs] = captured.map((calls) =>
    calls.map((call, at) => {
      const [opens, closes] = [-1, 1].map((step) => calls[at + step]?.key !== call.key);
      return { ...call, bare, opens, closes };
    }),
  );
  const [whole, rehearsed] = [await startHost(), await startHost()];
  await whole.begin(spec);
  await interleave(whole, runs);
  // The third task is not rehearsed, so calls of both kinds meet in one cache.
  await rehearsed.beginRehearsed(spec);
  for (const call of [...first, ...second]) await post(rehearsed, call);
  await rehearsed.beginRehearsed(spec);
  const { calls, unrehearsedCalls } = await interleave(rehearsed, runs);

  expect([calls, unrehearsedCalls]).toEqual([runs.flat().length, runs[2].length]);
  expect(countsOf(rehearsed.gateway, ids)).toEqual(countsOf(whole.gateway, ids));
  expect(
    firstPromptDifference(whole.gateway.ledger, rehearsed.gateway.ledger, ids),
  ).toBeUndefined();
  const { calls: counted, usage } = await whole.totals(ids);
  expect(counted).toBe(calls);
  expect(usage.cacheRead).toBeGreaterThan(0);
});

const question = (run, text = "Why?") =>
  JSON.stringify({
    model: "m",
    messages: [{ role: "user", content: `${run}: ${text}`.padEnd(6_000, " so") }],
  });

test("rehearsed calls that overlap all miss the cache, as they do at a provider", async () => {
  const host = await startHost();
  const body = question("all");
  await host.beginRehearsed(SIMULATED);
  await post(host, { body, key: "warm-1/a" });
  await host.beginRehearsed({ ...SIMULATED, profile: "hosted" });
  await host.openWindow();
  await Promise.all(["run-1/a", "run-2/a"].map((key) => post(host, { body, key })));
  await post(host, { body, key: "run-3/a" });
  expect((await host.closeWindow()).unrehearsedCalls).toBe(0);
  expect((await host.totals(["run-1", "run-2"])).usage.cacheRead).toBe(0);
  expect((await host.totals(["run-3"])).usage.cacheRead).toBeGreaterThan(1_000);
});

test.each([
  [
    "a byte differs",
    "/chat/completions",
    (run) => question(run, run === "run-1" ? "Why?" : "Why!"),
  ],
  [
    "a later request can name the reply",
    "/responses",
    (run) => JSON.stringify({ model: "m", input: run }),
  ],
])("no reply is prepared where %s", async (_name, path, bodyOf) => {
  const host = await startHost();
  await host.beginRehearsed(SIMULATED);
  await host.openWindow();
  for (const run of ["run-1", "run-2"])
    await post(host, { path, body: bodyOf(run), key: `${run}/a` });
  expect(await host.closeWindow()).toMatchObject({ calls: 2, unrehearsedCalls: 2 });
});

test("stored responses are rehearsed for a client that sends its history, until one refers to them", async () => {
  const host = await startHost();
  await host.beginRehearsed(SIMULATED);
  const ask = (run, more) => {
    const input = ["user", "assistant", "user"].map((role) => ({ role, content: "So?" }));
    const body = JSON.stringify({ model: "m", input, ...more });
    return post(host, { path: "/responses", body, key: `${run}/a` }).then(
      (text) => JSON.parse(text).id,
    );
  };
  const first = await ask("run-1");
  expect(await ask("run-2")).toBe(first);
  await ask("run-3", { previous_response_id: first });
  expect(await ask("run-4")).not.toBe(first);
});

test("a user's script is asked for every reply", async () => {
  const host = await startHost();
  const file = join(tempFolder(), "task.js");
  writeFileSync(
    file,
    'export default { system: "", tools: [], prompts: ["?"], script: () => ({ text: "So." }) };',
  );
  await host.useWorkload(file);
  await host.beginRehearsed(SIMULATED);
  await host.openWindow();
  for (const run of ["run-1", "run-2"]) await post(host, { body: question(run), key: `${run}/a` });
  expect(await host.closeWindow()).toMatchObject({ calls: 2, unrehearsedCalls: 2 });
});
