// The task of the durability suite: post entries to a ledger, one a step. Posting twice would matter.
import { z } from "zod";
import type { AgentSpec, RunRequest } from "../agent/loop.ts";
import { userMessage } from "../agent/messages.ts";
import { defineTool } from "../agent/tools.ts";
import { PAGE } from "./overhead.ts";

export const POST_TOOL = "post_entry";
export const CLERK_SYSTEM_PROMPT =
  "You keep the accounts of a harbour. Post the entries one at a time, and then report.";

/** `effect` is what the tool does to the world. Each result is 1 kB, and names its entry. */
export function clerk(effect: (entry: number) => unknown, needsApproval = false): AgentSpec {
  const post = defineTool({
    name: POST_TOOL,
    description: "Posts one entry, and gives the page that it stands on.",
    schema: z.object({ entry: z.int().min(1) }),
    needsApproval,
    async run({ entry }): Promise<string> {
      await effect(entry);
      return `Entry ${entry} is posted.\n${PAGE}`.slice(0, PAGE.length);
    },
  });
  return { system: CLERK_SYSTEM_PROMPT, tools: [post] };
}

/** A step is a model call and a tool call. The answer takes one more model call. */
export function posting(key: string, steps: number): RunRequest {
  const messages = [userMessage(`Post the first ${steps} entries.`)];
  return { key, messages, limits: { maxSteps: steps + 1 } };
}
