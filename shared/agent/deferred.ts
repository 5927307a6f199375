import type { Agent, Loop, Persistence } from "./loop.ts";

/** A loop whose code is still loading. Its runs wait for that. */
export function deferredLoop(
  loading: Promise<Loop>,
  { spansMachines }: Pick<Persistence, "spansMachines">,
): Loop {
  return {
    agent(spec): Agent {
      const agent = loading.then((loop) => loop.agent(spec));
      agent.catch(() => {}); // Each run reports it.
      return { run: async (request) => (await agent).run(request) };
    },
    persistence: {
      spansMachines,
      open: async (settings) => ((await loading).persistence as Persistence).open(settings),
    },
    close: async () => (await loading).close(),
  };
}
