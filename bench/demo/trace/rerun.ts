import { lapseBehind } from "../../../shared/debate/lapses.ts";
import { excerptsAtDifference } from "../../../shared/text/difference.ts";
import { equalJson } from "../../../shared/text/strings.ts";
import { Gateway } from "../../gateway/server.ts";
import { type LoopName, loadLoop } from "../../registry.ts";
import { LineSchema, type Trace, type TraceLine } from "./format.ts";
import { standInModel, standInTools } from "./stand-ins.ts";
import { answer, holdDebate } from "./tasks.ts";
import { describe } from "./timeline.ts";
import { Tracer } from "./tracer.ts";

export interface Rerun {
  /** The events that were the same, up to the divergence if there is one. */
  readonly matched: number;
  readonly divergence?: { readonly where: string; readonly was: string; readonly now: string };
}

/** Endings that the clock, the user or the provider brought about. A replay has none of them. */
const FROM_OUTSIDE = ["timeout", "aborted", "error", "max_cost", "paused"];

/** Does a trace's task again, with today's prompts and rules, and compares event by event. */
export async function rerun(trace: Trace, loop: LoopName): Promise<Rerun> {
  const was = comparable(decidedByLoop(trace));
  const now = comparable(await perform(trace, loop));
  const at = was.findIndex((line, index) => !equalJson(content(line), content(now[index])));
  const line = was[at];
  if (!line) return { matched: was.length };

  const step = was.slice(0, at + 1).findLast((l) => l.type === "step" && l.run === line.run);
  const where = `run ${line.run}${step?.type === "step" ? `, step ${step.step}` : ""}`;
  const [before, after] = contrast(line, now[at]);
  return {
    matched: at,
    divergence: { where: line.run ? where : "the end", was: before, now: after },
  };
}

async function perform(trace: Trace, name: LoopName): Promise<TraceLine[]> {
  const { task, model, maxSteps, context } = trace.header;
  const lines: TraceLine[] = [];
  const createLoop = await loadLoop(name);
  const gateway = await Gateway.start(standInModel(trace));
  const loop = new Tracer(createLoop({ baseUrl: gateway.baseUrl, model }), (line) =>
    lines.push(LineSchema.parse(JSON.parse(JSON.stringify(line)))),
  );
  try {
    // The results in a trace have been clipped already.
    const limits = {
      maxResultChars: Number.POSITIVE_INFINITY,
      maxAttempts: 1,
      ...(maxSteps && { maxSteps }),
    };
    const setup = { loop, model, tools: standInTools(trace), options: { limits, context } };
    const { stop } = await (task.kind === "ask"
      ? answer(setup, task.prompt)
      : holdDebate(setup, task));
    loop.finish(stop);
    return lines;
  } finally {
    await loop.close();
    await gateway.close();
  }
}

/** Up to where the run was stopped or cut off. Some tools of the last step may not have ended. */
function decidedByLoop({ header, lines }: Trace): readonly TraceLine[] {
  const isDebate = header.task.kind === "debate";
  const stopped = lines.findIndex((line) => {
    // An older trace can hold a debate that a lapse ended.
    if (isDebate && line.type === "finish") return line.stop !== "answer";
    if (isDebate && line.type === "end" && lapseBehind(line.error ?? "")) return false;
    return "stop" in line && FROM_OUTSIDE.includes(line.stop);
  });
  const kept = stopped < 0 ? lines : lines.slice(0, stopped);
  return kept.slice(0, kept.findLastIndex(({ type }) => type !== "tool_result") + 1);
}

/** Leaves out what depends on timing: deltas, retries, and the order in which tools finish. */
function comparable(lines: readonly TraceLine[]): TraceLine[] {
  const ordered: TraceLine[] = [];
  let results: Extract<TraceLine, { type: "tool_result" }>[] = [];
  for (const line of lines) {
    if (line.type === "delta" || line.type === "retry") continue;
    if (line.type === "tool_result") {
      results.push(line);
      continue;
    }
    if (line.type !== "tool_call") {
      ordered.push(...results.sort((a, b) => (a.message.callId < b.message.callId ? -1 : 1)));
      results = [];
    }
    ordered.push(line);
  }
  return ordered;
}

function content(line: TraceLine | undefined): object | undefined {
  // The stand-in brings a lapse about in other words than the provider did.
  const lapse = line?.type === "end" && lapseBehind(line.error ?? "");
  return line && { ...line, atMs: 0, ...(lapse && { error: lapse }) };
}

function contrast(was: TraceLine, now: TraceLine | undefined): [string, string] {
  if (was.type !== now?.type) return [describe(was), now ? describe(now) : "nothing"];
  if (was.type === "step" && now.type === "step" && was.promptDigest !== now.promptDigest) {
    return [
      `the prompt ${was.promptDigest ?? "unknown"}`,
      `another prompt, ${now.promptDigest ?? "unknown"}`,
    ];
  }
  const [before, after] = excerptsAtDifference(
    JSON.stringify(content(was)),
    JSON.stringify(content(now)),
  );
  return [`${was.type} ${before}`, `${now.type} ${after}`];
}
