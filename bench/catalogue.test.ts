import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../testing/cli.ts";
import { loadSuite, SUITE_NAMES } from "./catalogue.ts";
import { metricNamed } from "./core/metrics.ts";
import { Store } from "./core/store.ts";

test.each(SUITE_NAMES)(
  "the %s suite has its name, and each metric that it published is declared",
  async (name) => {
    expect((await loadSuite(name)).name).toBe(name);
    const rows = new Store(join(ROOT, "results")).read([name]).flatMap((results) => results.rows);
    const names = new Set(rows.flatMap(({ metrics }) => Object.keys(metrics)));
    const hasArgument =
      /^(bytesAt|profileShare:|turnMs:|surplus.+Tokens)|(Misses|LostTokens|LostCost)$/;
    expect([...names].filter((one) => !metricNamed(one) && !hasArgument.test(one))).toEqual([]);
  },
);
