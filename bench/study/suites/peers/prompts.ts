// One conversation on one loop, and where the tokens of its requests lie.

import type { Agent, Loop } from "../../../../shared/agent/loop.ts";
import { prepareConversations } from "../../../../shared/workloads/conversation.ts";
import type { Outcome } from "../../../../shared/workloads/workload.ts";
import { loopFailure } from "../../../core/failure.ts";
import type { Piece } from "../../../gateway/framing/framing.ts";
import { type Prefix, piecesOf, tokensOf } from "../../../gateway/prefix.ts";
import { type Prompt, prefixesOf } from "../../../gateway/prompt.ts";
import { nameOf } from "../../../gateway/request.ts";
import { Tokenizer } from "../../../gateway/tokenizer.ts";
import type { LoopName } from "../../../registry.ts";
import { causeOf } from "../../../runner/figures.ts";
import type { SuiteOptions } from "../../../runner/options.ts";
import { tracedImports } from "../../../runner/worker/work.ts";
import type { TaskOptions } from "../tasks.ts";
import { playTasks, taskWork } from "../tasks.ts";
import type { Footprint } from "./footprint.ts";
import { entryIn, footprintOf } from "./footprint.ts";
import { SOURCE_NAMES, type TokensBySource } from "./sources.ts";

export interface Anatomy {
  readonly modelCalls: number;
  readonly tokens: TokensBySource;
  readonly footprint: Footprint;
}

interface Conversation extends Outcome, Pick<Anatomy, "footprint"> {
  /** The names of the tools that the task supplied. */
  readonly given: ReadonlySet<string>;
}

/** The id is that of the cache part, so that both count the same tokens. */
function tasksOf({ seed }: TaskOptions): { id: string }[] {
  return [{ id: `s${seed}w1-1` }];
}

export const prepare = taskWork(
  tasksOf,
  async ({ id }, loop, { stream }): Promise<Conversation> => {
    const given = new Set<string>();
    const noting: Loop = {
      close: () => loop.close(),
      agent(spec): Agent {
        for (const { name } of spec.tools ?? []) given.add(name);
        return loop.agent(spec);
      },
    };
    const outcome = await prepareConversations(noting)({ id, number: 0, stream });
    return { ...outcome, given, footprint: footprintOf(entryIn(tracedImports), tracedImports) };
  },
);

export async function anatomyOf(options: SuiteOptions, loop: LoopName): Promise<Anatomy> {
  const { played } = await playTasks<{ id: string }, Conversation>(options, {
    module: import.meta.url,
    loops: [loop],
    tasks: tasksOf(options),
    plannedCalls: 0,
    parity: "reported",
    tracesImports: true,
  });
  const { result, entries } = played[0] as (typeof played)[number];
  if (result.stop !== "answer")
    throw loopFailure(loop, `the conversation failed: ${causeOf(result)}`);
  const prompts = entries.map(({ prompt }) => prompt);
  return {
    modelCalls: prompts.length,
    tokens: tokensBySource(prompts, result.given),
    footprint: result.footprint,
  };
}

/** Every token goes to exactly one source. `given` names the tools that the task supplied. */
export function tokensBySource(
  prompts: readonly Prompt[],
  given: ReadonlySet<string>,
): TokensBySource {
  const tokenizer = new Tokenizer();
  const tokens = Object.fromEntries(SOURCE_NAMES.map((name) => [name, 0])) as TokensBySource;
  for (const { content, tokenCount } of prompts)
    tokens.MessageFields += tokenCount - content.tokenCount;
  for (const prefix of prompts.flatMap(prefixesOf)) {
    const { last, framing } = prefix;
    const before = prefix.before as Prefix;
    const all = prefix.tokenCount - before.tokenCount;
    const sizeOf = (pieces: readonly Piece[]): number =>
      pieces.flatMap((piece) => tokensOf(piece, framing, tokenizer).flat()).length;
    if (last === undefined || Array.isArray(last)) {
      const schemas = sizeOf(framing.tools((last ?? []).filter((tool) => given.has(nameOf(tool)))));
      tokens.ToolSchemas += schemas;
      tokens.ExtraTools += all - schemas;
    } else if (last.role === "system" || last.role === "developer") {
      tokens.System += all;
    } else {
      const fields = sizeOf(piecesOf(before, prefix).slice(0, 1));
      tokens.MessageFields += fields;
      tokens[last.role === "tool" ? "ToolResults" : "MessageText"] += all - fields;
    }
  }
  return tokens;
}
