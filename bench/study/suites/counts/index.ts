import { basename, resolve } from "node:path";
import { InputError } from "../../../../shared/input-error.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { type Suite, simulatedOnly } from "../../../suites/suite.ts";
import { readCassettes } from "./exchanges.ts";
import { checkCounts } from "./run.ts";
import { countsSection, countsSummary } from "./view.ts";
import "./metrics.ts";

export const countsSuite: Suite = {
  name: "counts",
  question: "Does the simulator count input tokens and cache hits as real providers do?",
  command: "loop-bench run --suite counts --exchanges PATH",
  leftOut: ({ exchanges }) => (exchanges ? undefined : "it needs --exchanges"),
  check(options): void {
    simulatedOnly("counts")(options);
    readCassettes(exchangesOf(options));
  },
  async run(options): Promise<Measured> {
    const path = exchangesOf(options);
    const cassettes = readCassettes(path);
    const { length } = cassettes;
    const { credit } = options;
    return {
      rows: await checkCounts(cassettes),
      parity: [],
      recording: { name: basename(resolve(path)), conversations: length, played: length, credit },
    };
  },
  summary: countsSummary,
  section: countsSection,
};

function exchangesOf({ exchanges }: SuiteOptions): string {
  if (exchanges) return exchanges;
  throw new InputError(
    "the counts suite needs calls to real providers. Name a file or a folder of them with --exchanges.",
  );
}
