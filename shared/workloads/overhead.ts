// The task of the overhead suite: page through a log. The tool does no work, so all cost is the loop's.
import { z } from "zod";
import type { Loop } from "../agent/loop.ts";
import { userMessage } from "../agent/messages.ts";
import { defineTool } from "../agent/tools.ts";
import type { Outcome } from "./workload.ts";

export const PAGE_TOOL = "read_page";
const PAGE_BYTES = 1_024;
/** With the opening, these make 1,200 tokens or so. */
const RULES = 43;

export const LOG_SYSTEM_PROMPT = [
  "You audit the log of a harbour. Read the pages one at a time, and then report.",
  ...Array.from(
    { length: RULES },
    (_, index) =>
      `Rule ${index + 1}: a ship at berth ${index + 1} must have its arrival, its cargo and its departure entered by the officer on watch.`,
  ),
].join("\n");

export const PAGE = Array.from(
  { length: 16 },
  (_, hour) =>
    `${hour + 6}:00 "Meridian" moved to berth ${hour + 1}; cargo checked, seals whole, crew aboard.`,
)
  .join("\n")
  .slice(0, PAGE_BYTES);

const readPage = defineTool({
  name: PAGE_TOOL,
  description: "Reads one page of the log.",
  schema: z.object({ page: z.int().min(1), lookFor: z.string() }),
  run: () => PAGE,
});

export interface Audit {
  readonly id: string;
  /** Tool calls, one to a reply. The answer takes one more model call. */
  readonly steps: number;
  readonly stream: boolean;
}

/** Builds the agent once, and gives a function for one run, with validation, limits and events on. */
export function prepareAudits(loop: Loop): (audit: Audit) => Promise<Outcome> {
  const agent = loop.agent({ system: LOG_SYSTEM_PROMPT, tools: [readPage] });
  return async ({ id, steps, stream }) => {
    let results = 0;
    const { stop, error, text } = await agent.run({
      key: `${id}/audit`,
      messages: [userMessage(`Audit the first ${steps} pages.`)],
      stream,
      limits: { maxSteps: steps + 1 },
      onEvent(event): void {
        if (event.type === "tool_result" && !event.message.isError) results++;
      },
    });
    // The last prompt holds the rest of the history, and the gateway compares that.
    return { stop, error, transcript: { text, results } };
  };
}
