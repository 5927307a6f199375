// Regressions for a copy of the project.

import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { countAllocation } from "../../bench/core/allocation.ts";
import { Failure } from "../../bench/core/failure.ts";

export type Plant = (root: string) => void;

const SAMPLE_REPEATS = 20_000;

export const NOTHING: Plant = () => {};

/** Work of the kind that a loop does: JSON is written and read, which allocates this much in each call. */
export function workFor(loop: string, bytesPerCall: number): Plant {
  const message = JSON.stringify({ role: "user", content: "A sentence of a debate. ".repeat(10) });
  const work = `JSON.parse(JSON.stringify(${message}))`;
  const sample = new Function(`for (let i = 0; i < ${SAMPLE_REPEATS}; i++) ${work};`);
  const allocated = countAllocation();
  sample();
  const repeats = Math.max(1, Math.round((bytesPerCall * SAMPLE_REPEATS) / allocated()));
  return beforeEachCall(loop, `for (let i = 0; i < ${repeats}; i++) ${work};`);
}

export function delayOf(loop: string, msPerCall: number): Plant {
  return beforeEachCall(loop, `await new Promise((resolve) => setTimeout(resolve, ${msPerCall}));`);
}

/** The line is planted in both loops, or parity would catch it before any budget did. */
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

export function replacing(file: string, before: string, after: string): Plant {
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
