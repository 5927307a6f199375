// One contestant on one task, in a folder of its own.
import type { Loop } from "../../agent/loop.ts";
import { userMessage } from "../../agent/messages.ts";
import type { Tool } from "../../agent/tools.ts";
import type { Outcome } from "../workload.ts";
import { requestFor, TRIAGE_SYSTEM_PROMPT } from "./brief.ts";
import { withFolder } from "./folder.ts";
import type { Procedure } from "./procedure.ts";
import type { Scene } from "./tasks.ts";
import { triageTools } from "./tools.ts";

export interface Attempt extends Outcome {
  /** Empty unless the contestant came to its end. */
  readonly answer: string;
  readonly toolCalls: number;
}

export function playLoop(scene: Scene, loop: Loop, stream: boolean): Promise<Attempt> {
  return withFolder(scene.files, async (folder) => {
    const agent = loop.agent({ system: TRIAGE_SYSTEM_PROMPT, tools: triageTools(folder) });
    const { stop, error, text, added, toolCalls } = await agent.run({
      key: `${scene.id}/triage`,
      messages: [userMessage(requestFor(scene.folder))],
      stream,
    });
    const transcript = added.map((message) => message.text);
    return { stop, error, transcript, toolCalls, answer: stop === "answer" ? text : "" };
  });
}

export function playScript(scene: Scene, procedure: Procedure): Promise<Attempt> {
  return withFolder(scene.files, async (folder) => {
    const tools = triageTools(folder);
    const { signal } = new AbortController();
    const transcript: string[] = [];
    const steps = procedure(scene.folder);
    let step = steps.next();
    while (!step.done) {
      const { name, args } = step.value;
      const result = await (tools.find((tool) => tool.name === name) as Tool).run(args, signal);
      transcript.push(result);
      step = steps.next(result);
    }
    return { stop: "answer", transcript, toolCalls: transcript.length, answer: step.value };
  });
}
