// Strands' default window trims an Agent's messages once a run is over. So each turn starts from the
// messages that the Agent of the turn before was left with, as it would if the Agent were kept.
import {
  SlidingWindowConversationManager,
  type Message as StrandsMessage,
} from "@strands-agents/sdk";
import type { Agent, Loop, RunRequest, RunResult } from "../../../shared/agent/loop.ts";
import type { Message } from "../../../shared/agent/messages.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { buildLoop, WITHOUT_SUMMARIES } from "./index.ts";

export { WITHOUT_SUMMARIES as abilities } from "./index.ts";

interface Holder {
  readonly messages: StrandsMessage[];
}

export function createLoop(endpoint: Endpoint): Loop {
  const afterAnswer = new WeakMap<Message, Holder | undefined>();
  const ofRun = new WeakMap<RunRequest, Holder | undefined>();
  const loop = buildLoop(
    endpoint,
    ({ request }) => ({
      conversationManager: new SlidingWindowConversationManager(),
      messages: [...(ofRun.get(request)?.messages ?? [])],
      plugins: [{ name: "keep", initAgent: (agent) => void ofRun.set(request, agent) }],
    }),
    WITHOUT_SUMMARIES,
  );
  return {
    close: () => loop.close(),
    agent(spec): Agent {
      const agent = loop.agent(spec);
      return {
        async run(whole): Promise<RunResult> {
          const { messages } = whole;
          const kept = afterAnswer.get(messages.at(-2) as Message);
          const request = { ...whole, messages: kept ? messages.slice(-1) : messages };
          ofRun.set(request, kept);
          const result = await agent.run(request);
          if (result.stop === "answer") {
            afterAnswer.set(result.added.at(-1) as Message, ofRun.get(request));
          }
          return { ...result, history: [...messages, ...result.added] };
        },
      };
    },
  };
}
