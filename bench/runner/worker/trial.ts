// The small task with tools on which a user's loop is first tried.

import { userMessage } from "../../../shared/agent/messages.ts";
import {
  GATES_PROMPT,
  GATES_SYSTEM_PROMPT,
  gateTools,
  readingOf,
} from "../../../shared/workloads/faults.ts";
import type { Job, Outcome } from "../../../shared/workloads/workload.ts";
import type { WorkContext } from "./work.ts";

export function prepare({ newLoop }: WorkContext): (job: Job) => Promise<Outcome> {
  return async ({ id, stream }) => {
    const loop = newLoop();
    const tools = gateTools(async (subject) => readingOf(subject, 0));
    const agent = loop.agent({ system: GATES_SYSTEM_PROMPT, tools });
    const { stop, error } = await agent.run({
      key: `${id}/task`,
      stream,
      messages: [userMessage(GATES_PROMPT)],
    });
    await loop.close();
    return { stop, error, transcript: null };
  };
}
