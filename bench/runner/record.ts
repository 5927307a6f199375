// Drives an agent through the users' messages of some conversations, and stores all that happens.

import type { Outcome } from "../../shared/workloads/workload.ts";
import { Failure } from "../core/failure.ts";
import { hangTimeoutMs } from "../core/hangs.ts";
import { counted, duration, figure } from "../core/numbers.ts";
import { runnable } from "../core/paths.ts";
import { temporaryFolder } from "../core/system.ts";
import { notify } from "../core/terminal.ts";
import type { TurnStart } from "../gateway/plays.ts";
import type { AgentName } from "../registry.ts";
import type { Conversation } from "../traffic/conversation.ts";
import { saidIn, scriptOf } from "../traffic/script.ts";
import type { AgentFile } from "./contestants/agent-file.ts";
import { type AgentSetup, agentSetupOf, keysOf } from "./contestants/agent-setup.ts";
import { isTracers } from "./contestants/dummies.ts";
import { causeOf } from "./figures.ts";
import type { Taken, TakeSettings } from "./host/take.ts";
import { Worker, withGateway } from "./processes.ts";

export interface Recorded {
  /** It is undefined if the agent did not start. */
  taken?: Taken;
  /** Why each conversation that is not in the recording failed, and why the rest were not tried. */
  readonly problems: string[];
}

/** So many failures in a row, or conversations with no model call, mean that the agent is not set up for this. */
const MAX_IN_A_ROW = 3;
/** The gateway holds these, or has its own in their place. */
const GATEWAYS_KEYS = /^(OPENAI|ANTHROPIC|LLM(_ANTHROPIC)?)_API_KEY$/;

export function recordAgent(
  file: AgentFile,
  conversations: readonly Conversation[],
  settings: Omit<TakeSettings, "secrets">,
): Promise<Recorded> {
  const modelKeys = keysOf(file).filter((name) => !GATEWAYS_KEYS.test(name) && !isTracers(name));
  const agent = setupFor(file, settings.forwarding ? modelKeys : []);
  const secrets = Object.fromEntries(
    Object.entries(agent.variables).filter(([, value]) => value && value.length >= 8),
  );
  const scriptAt = (number: number): ReturnType<typeof scriptOf> =>
    scriptOf(conversations[number] as Conversation);

  return withGateway(async (gateway) => {
    const url = runnable(new URL("./host/take.ts", import.meta.url)).href;
    await gateway.api.begin({ kind: "module", url, settings: { ...settings, secrets } });
    await gateway.api.ask(
      "needs",
      modelKeys.filter((name) => name.endsWith("_API_KEY")),
    );
    const worker = new Worker(gateway, {
      loop: file.path as AgentName,
      agent,
      work: {
        name: "",
        conversations: async (number) => ({ ...withoutHurry(scriptAt(number)), setupKeys: [] }),
      },
      offered: {
        beginTurn({ play, number }: TurnStart): Promise<unknown> {
          const said = scriptAt(Number(play))
            .turns.slice(number, number + 1)
            .flatMap(saidIn);
          return gateway.api.ask(
            "beginTurn",
            said.map(({ role, content: text }) => ({ role, text, toolCalls: [] })),
          );
        },
        endTurn: (_play: string, _endMs: number, texts: string[]) =>
          gateway.api.ask("endTurn", texts),
      },
    });
    const recorded: Recorded = { problems: [] };
    const end = async (isWhole: boolean): Promise<Taken> => {
      recorded.taken = (await gateway.api.ask("endConversation", isWhole)) as Taken;
      return recorded.taken;
    };
    try {
      await worker.setUp();
      const startedAt = performance.now();
      for (let number = 0, failed = 0; number < conversations.length; number++) {
        const [outcome] = (await worker.play([{ id: String(number), number }])) as [Outcome];
        failed = outcome.stop === "answer" ? 0 : failed + 1;
        const taken = await end(failed === 0);
        if (failed > 0) recorded.problems.push(causeOf(outcome));
        notify(
          progressText(taken, number + 1, conversations.length, performance.now() - startedAt),
        );
        const isSilent = taken.calls === 0 && number + 1 >= MAX_IN_A_ROW;
        if (failed >= MAX_IN_A_ROW || isSilent || taken.diskProblem) break;
      }
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      recorded.problems.push(error.message);
      await end(false).catch(() => {});
    } finally {
      // What the agent sends as it ends, such as the end of an MCP session, belongs in the recording too.
      await worker.stop().catch((error: Error) => recorded.problems.push(error.message));
      await end(false).catch(() => {});
    }
    return recorded;
  });
}

/** `kept` are the keys that the agent's outside requests may need. */
function setupFor(file: AgentFile, kept: readonly string[]): AgentSetup {
  const setup = agentSetupOf({ ...file, keepEnv: [...file.keepEnv, ...kept] });
  // tiktoken downloads its tables once for each machine, and CI would find them in no recording.
  const env = { TIKTOKEN_CACHE_DIR: temporaryFolder(), ...setup.env };
  return { ...setup, env, isRecorded: true, isOnTrial: true };
}

/** Nothing says how long a real model will take. */
function withoutHurry(script: ReturnType<typeof scriptOf>): ReturnType<typeof scriptOf> {
  return {
    ...script,
    turns: script.turns.map((turn) => ({ ...turn, pacedMs: 10 * hangTimeoutMs() })),
  };
}

function progressText(
  { calls, spent }: Taken,
  done: number,
  all: number,
  elapsedMs: number,
): string {
  const cost = spent?.cost == null ? "" : ` at a cost of ${figure(spent.cost, 4)}`;
  const parts = [counted(calls, "call"), ...(spent ? [counted(spent.tokens, "token") + cost] : [])];
  const left =
    done < all ? `; about ${duration(((all - done) * elapsedMs) / done / 1000)} left` : "";
  return `[${done}/${all}] ${parts.join(" and ")} so far${left}`;
}
