// One conversation on one loop, and where the tokens of its requests lie.
import type { Agent, Loop } from "../../../shared/agent/loop.ts";
import { prepareConversations } from "../../../shared/workloads/conversation.ts";
import { Failure } from "../../core/failure.ts";
import { type Prompt, prefixesOf, SEPARATOR, textsOf } from "../../gateway/prompt.ts";
import type { ChatMessage, ChatRequest } from "../../gateway/request.ts";
import { Tokenizer } from "../../gateway/tokenizer.ts";
import { causeOf } from "../../runner/metrics.ts";
import type { SuiteOptions } from "../../runner/options.ts";
import { playTasks } from "../../runner/untimed.ts";
import { SOURCE_NAMES, type TokensBySource } from "./sources.ts";

export interface Prompts {
  readonly modelCalls: number;
  readonly tokens: TokensBySource;
}

/** Of the one loop in `options`. */
export async function readPrompts(options: SuiteOptions): Promise<Prompts> {
  const { loops = [], seed, stream } = options;
  const id = `s${seed}w1-1`; // That of the cache part, so that both count the same tokens.
  const given = new Set<string>();
  const noting = (loop: Loop): Loop => ({
    close: () => loop.close(),
    agent(spec): Agent {
      for (const { name } of spec.tools ?? []) given.add(name);
      return loop.agent(spec);
    },
  });
  const { played } = await playTasks(options, {
    loops,
    tasks: [{ id }],
    plannedCalls: 0,
    parity: "reported",
    play: (_, loop) => prepareConversations(noting(loop))({ id, number: 0, stream }),
  });
  const { result, ledger } = played[0] as (typeof played)[number];
  if (result.stop !== "answer") throw new Failure(`the conversation failed: ${causeOf(result)}`);
  const prompts = [...ledger.conversationsOf(id).values()].flat().map(({ prompt }) => prompt);
  return { modelCalls: prompts.length, tokens: tokensBySource(prompts, given) };
}

/** Every token goes to exactly one source. `given` names the tools that the task supplied. */
export function tokensBySource(
  prompts: readonly Prompt[],
  given: ReadonlySet<string>,
): TokensBySource {
  const tokenizer = new Tokenizer();
  const headOf = (part: ChatMessage | ChatRequest["tools"]): number =>
    tokenizer.count(textsOf(part)[0] as string) + SEPARATOR.length;
  const tokens = Object.fromEntries(SOURCE_NAMES.map((name) => [name, 0])) as TokensBySource;
  for (const { last, tokenCount, before } of prompts.flatMap(prefixesOf)) {
    const all = tokenCount - (before?.tokenCount ?? 0);
    if (last === undefined || Array.isArray(last)) {
      const schemas = headOf(last?.filter((tool) => given.has(tool.function.name)));
      tokens.ToolSchemas += schemas;
      tokens.ExtraTools += all - schemas;
    } else if (last.role === "system" || last.role === "developer") {
      tokens.System += all;
    } else {
      const fields = headOf(last);
      tokens.MessageFields += fields;
      tokens[last.role === "tool" ? "ToolResults" : "MessageText"] += all - fields;
    }
  }
  return tokens;
}
