// Each outcome is planted in a loop, and must be found from the facts alone.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Agent, AgentSpec, Loop, RunResult } from "../../../../shared/agent/loop.ts";
import { rightAnswer } from "../../../../shared/workloads/faults.ts";
import { Gateway } from "../../../gateway/server.ts";
import { loadLoop } from "../../../registry.ts";
import { FAULTS, type FaultName } from "./catalogue.ts";
import { type Grade, watchRun } from "./grade.ts";
import { FaultyProvider } from "./provider.ts";
import { WatchedRun } from "./work.ts";

const SEED = 3;
type Flaw = (agent: Agent, spec: AgentSpec) => Agent["run"];

async function judge(
  key: FaultName,
  flaw: Flaw = (agent) => agent.run,
  { watchMs = 20_000, timeoutMs = 20_000 } = {},
): Promise<Grade> {
  const provider = new FaultyProvider({ seed: SEED });
  const gateway = await Gateway.start(provider.backend);
  const sound = (await loadLoop("handwritten"))({ baseUrl: gateway.baseUrl, model: "simulator" });
  const loop: Loop = { ...sound, agent: (spec) => ({ run: flaw(sound.agent(spec), spec) }) };
  const { tool, aborts, streamed = false } = FAULTS[key];
  const subject = new WatchedRun(loop, { id: key, seed: SEED, stream: streamed, tool, aborts });
  onTestFinished(async () => {
    subject.abandon();
    await sound.close();
    await gateway.close();
  });
  return watchRun(async () => ({ ...subject.observe(), requestOpenMs: provider.openMs(key) }), {
    watchMs,
    timeoutMs,
    rightAnswer: rightAnswer(SEED),
  });
}

describe("the verdict on a run", () => {
  it("is recovered for the right answer", async () => {
    expect(await judge("stream-cut")).toEqual({ outcome: "recovered" });
  });

  it("is recovered after a backoff that is longer than the watch time", async () => {
    const waits: Flaw = (agent) => (request) => sleep(1_500).then(() => agent.run(request));
    expect(await judge("tool-throws", waits, { watchMs: 1_000 })).toEqual({ outcome: "recovered" });
  });

  it("is stopped, with the reason, for a named end", async () => {
    expect(await judge("model-never-stops")).toEqual({ outcome: "stopped", note: "max_steps" });
  });

  it("tells a rejection from a named end", async () => {
    const verdict = await judge("tool-throws", () => () => Promise.reject(new Error("a bug")));
    expect(verdict).toEqual({ outcome: "stopped", note: "threw: a bug" });
  });

  it.each([
    ["stream-stalls", "a request was still open"],
    ["tool-hangs", "a tool was still open"],
  ] as const)("is hung when no timer ends %s", async (fault, note) => {
    expect(await judge(fault, undefined, { watchMs: 800 })).toEqual({ outcome: "hung", note });
  });

  it("is hung when an abort ends the run and leaves its socket open", async () => {
    const deaf: Flaw = (agent) => (request) =>
      new Promise((resolve) => {
        void agent.run({ ...request, signal: undefined, limits: { maxAttempts: 1 } });
        request.signal?.addEventListener("abort", () =>
          resolve({ stop: "aborted", text: "" } as RunResult),
        );
      });
    expect(await judge("stream-aborted", deaf, { watchMs: 800 })).toEqual({
      outcome: "hung",
      note: "a request was still open after the run",
    });
  });

  it("is hung when a run with nothing open never ends", async () => {
    const verdict = await judge("tool-throws", () => () => new Promise(() => {}), {
      timeoutMs: 200,
    });
    expect(verdict).toEqual({ outcome: "hung", note: "the run never ended" });
  });

  it("is silently wrong when a cut-off answer passes for success", async () => {
    const careless: Flaw = (agent) => async (request) => ({
      ...(await agent.run(request)),
      stop: "answer",
    });
    expect(await judge("model-output-limit", careless)).toEqual({
      outcome: "silentlyWrong",
      note: "reported success with part of the answer",
    });
  });

  it("is silently wrong when a tool ran on cut-off arguments, though the answer is right", async () => {
    const repairs: Flaw =
      (agent, { tools }) =>
      async (request) => {
        await tools[0]?.run({ gate: "north ga" }, new AbortController().signal);
        return agent.run(request);
      };
    expect(await judge("arguments-cut-off", repairs)).toEqual({
      outcome: "silentlyWrong",
      note: 'a tool ran on "north ga"',
    });
  });

  it("is silently wrong when a retry doubles the streamed text", async () => {
    const quiet: Flaw = (agent) => (request) =>
      agent.run({
        ...request,
        onEvent: (event) => event.type !== "retry" && request.onEvent?.(event),
      });
    expect(await judge("stream-cut", quiet)).toEqual({
      outcome: "silentlyWrong",
      note: "streamed text was doubled",
    });
  });
});
