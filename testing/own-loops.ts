import { type Subject, subjectsOf } from "../loops/conformance/harness.ts";
import { createLoop as handwritten } from "../loops/handwritten/index.ts";
import { createLoop as langgraph } from "../loops/langgraph/index.ts";
import { ABILITIES, type Ability, type LoopModule } from "../shared/agent/abilities.ts";

const abilities = Object.keys(ABILITIES) as Ability[];

/** Our two loops have every ability. */
export const OWN_LOOPS = {
  handwritten: { createLoop: handwritten, abilities },
  langgraph: { createLoop: langgraph, abilities },
} satisfies Record<string, LoopModule>;

export const SUBJECTS: readonly Subject[] = Object.entries(OWN_LOOPS).flatMap(([name, module]) =>
  subjectsOf(name, module),
);
