// Regressions, planted in a copy of the project.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../core/failure.ts";

export type Plant = (root: string) => void;

export const NOTHING: Plant = () => {};

export function busyFor(loop: string, msPerCall: number): Plant {
  return beforeEachCall(
    loop,
    `for (const end = performance.now() + ${msPerCall}; performance.now() < end; );`,
  );
}

export function delayOf(loop: string, msPerCall: number): Plant {
  return beforeEachCall(loop, `await new Promise((resolve) => setTimeout(resolve, ${msPerCall}));`);
}

/** In both loops, or parity would catch it before any budget did. */
export const EXTRA_PROMPT_LINE = replacing(
  "shared/debate/prompts.ts",
  "# Your stance",
  "Be brief.\n\n# Your stance",
);

/** Each turn swaps one word of the first message for another, so only the cache can tell. */
export const BROKEN_PREFIX = replacing(
  "shared/debate/debater.ts",
  "[...this.#history,",
  `[...this.#history.map((message, at) => at > 0 ? message :
    userMessage(message.text.replace(/\\w+\\.$/, ["terms.", "items.", "units."][round % 3]))),`,
);

/** A worker loads one loop, so a patch that this loop's module makes reaches no other. */
function beforeEachCall(loop: string, statement: string): Plant {
  const patch = `
const planted = (await import(${JSON.stringify("../../shared/model/connection.ts")})).Connection.prototype;
const unplanted = planted.post;
planted.post = async function (...args) { ${statement} return unplanted.apply(this, args); };
`;
  return (root) => appendFileSync(join(root, "loops", loop, "index.ts"), patch);
}

function replacing(file: string, before: string, after: string): Plant {
  return (root) => {
    const source = readFileSync(join(root, file), "utf8");
    if (!source.includes(before))
      throw new Failure(`${file} no longer holds "${before}". Update the plant.`);
    writeFileSync(
      join(root, file),
      source.replace(before, () => after),
    );
  };
}
