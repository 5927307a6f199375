// Where input tokens go under each kind of prompt cache, and what they cost.
import { InputError } from "../../../shared/input-error.ts";
import { terminalTable } from "../../report/table.ts";
import type { Suite } from "../suite.ts";
import { isCheck } from "./agreement.ts";
import { runCache } from "./run.ts";
import { cacheSection } from "./section.ts";
import { headlineTable } from "./tables.ts";

export const cacheSuite: Suite = {
  check({ source }): void {
    if (source.kind === "simulated") return;
    throw new InputError(
      "the cache suite compares the simulator's cache models. Leave out --live, --base-url and --recording, or choose another --suite.",
    );
  },
  run: runCache,
  summary: ({ rows }) => [
    terminalTable(headlineTable(rows.filter((row) => !isCheck(row)))),
    "One conversation from a cold cache. Cost is in units of one uncached input token.",
  ],
  section: cacheSection,
};
