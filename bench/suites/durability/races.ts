// One process pauses a run. Another gives the verdict, or two others give it at the same moment.
import type { Row } from "../../core/results.ts";
import { sum } from "../../core/statistics.ts";
import { paramsOf } from "./plan.ts";
import { finished, type Subject, unexpected } from "./subject.ts";
import type { Job } from "./work.ts";

/** As a call to a payment service might take. The second process comes within it. */
const TOOL_MS = 50;
const VERDICTS = 5;

export async function raceApprovals(subject: Subject, races: number): Promise<Row[]> {
  const [asker, first, second] = await Promise.all([
    subject.start(),
    subject.start(),
    subject.start(),
  ]);
  const unbroken = await finished(first, subject.newJob(1));
  await finished(second, subject.newJob(1)); // So that neither racer is the slower for being cold.

  async function paused(): Promise<Job> {
    const job = subject.newJob(1, { needsApproval: true, toolMs: TOOL_MS });
    const played = await asker.play(job);
    if (played.stop !== "paused") throw unexpected(played);
    return { ...job, fresh: false };
  }

  const honoured = { approve: 0, reject: 0 };
  for (const verdict of ["approve", "reject"] as const) {
    for (let n = 0; n < VERDICTS; n++) {
      const job = await paused();
      const early = subject.effects(job).length;
      const { stop, transcript } = await first.play({ ...job, verdict });
      const effects = subject.effects(job).length;
      const right =
        verdict === "approve" ? effects === 1 && transcript === unbroken : effects === 0;
      if (stop === "answer" && early === 0 && right) honoured[verdict]++;
    }
  }

  const { loop } = subject.setUp;
  const params = paramsOf(subject.setUp);
  const rows: Row[] = [
    {
      loop,
      params: { part: "approval", ...params },
      metrics: { verdicts: VERDICTS, approved: honoured.approve, rejected: honoured.reject },
    },
  ];
  for (const lease of [true, false]) {
    const seen: { effects: number; calls: number; refused: boolean; right: boolean }[] = [];
    while (seen.length < races) {
      const job = { ...(await paused()), verdict: "approve", lease } as const;
      const both = await Promise.all([first, second].map((worker) => worker.play(job)));
      const [effects, calls] = [subject.effects(job).length, await subject.modelCalls(job)];
      const after = await asker.play({ ...job, verdict: undefined });
      const refused = both.some(({ stop }) => stop === "refused");
      seen.push({ effects, calls, refused, right: after.transcript === unbroken });
      subject.forget(job);
    }
    const metrics = {
      races,
      exactlyOnce: seen.filter(({ effects }) => effects === 1).length,
      refused: seen.filter(({ refused }) => refused).length,
      repeatedModelCalls: sum(seen.map(({ calls }) => Math.max(0, calls - 2))),
      readableAfter: seen.filter(({ right }) => right).length,
    };
    rows.push({ loop, params: { part: "race", ...params, lease }, metrics });
  }
  await subject.stopAll();
  return rows;
}
