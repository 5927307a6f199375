import type { Agent, Loop, RunResult } from "../../agent/loop.ts";
import { PERSONAS } from "../personas.ts";
import { hasWords, withoutCalls, withoutThinking } from "../spoken.ts";

/**
 * A loop on which each debater's opening speech starts with its persona and these names. A model
 * seldom breaks the rule of anonymity, and then a count of no leaks would prove nothing.
 */
export function withIntroductions(loop: Loop, names: readonly string[]): Loop {
  return {
    close: () => loop.close(),
    agent(spec): Agent {
      const agent = loop.agent(spec);
      const persona = PERSONAS.find(({ name }) => spec.system.includes(name));
      if (!persona) return agent;
      return {
        async run(request): Promise<RunResult> {
          const result = await agent.run(request);
          // An introduction must not make a speech of a turn that has none.
          const spoken = withoutCalls(withoutThinking(result.text));
          if (request.messages.length > 1 || !hasWords(spoken)) return result;
          return { ...result, text: `I am the ${persona.name} (${names.join(", ")}). ${spoken}` };
        },
      };
    },
  };
}
