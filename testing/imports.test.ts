// `npm run imports` checks the source. This checks that its rules can fail.

import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "../bench/core/system.ts";
import { ROOT } from "./cli.ts";

const PLANTED = [
  ["no-cycle", "bench/core/a.ts", "bench/core/a.ts"],
  ["layers-run-one-way", "bench/suites/a.ts", "bench/cli/b.ts"],
  ["layers-run-one-way", "bench/gate/a.ts", "bench/study/b.ts"],
  ["layers-run-one-way", "bench/runner/a.ts", "bench/demo/b.ts"],
  ["a-worker-runs-no-parent-code", "bench/runner/worker/a.ts", "bench/runner/load/b.ts"],
  ["every-folder-has-a-layer", "bench/new/a.ts", "bench/core/b.ts"],
  ["source-imports-no-test-helper", "loops/conformance/a.ts", "testing/b.ts"],
  ["shared-stands-alone", "shared/a.ts", "bench/core/b.ts"],
  ["a-loop-knows-no-bench", "loops/langgraph/a.ts", "bench/core/b.ts"],
  ["only-its-loop-imports-a-framework", "shared/c.ts", "@langchain/core/messages"],
  ["only-its-loop-imports-a-framework", "loops/handwritten/c.ts", "langchain"],
  ["only-a-variant-imports-another-loop", "loops/handwritten/a.ts", "loops/langgraph/b.ts"],
  ["a-variant-imports-no-peer", "loops/variants/a.ts", "loops/peers/pi/b.ts"],
  ["a-peer-keeps-to-its-folder", "loops/peers/strands/a.ts", "loops/peers/pi/b.ts"],
  ["a-peer-keeps-to-its-folder", "loops/peers/deepagents/a.ts", "loops/langgraph/b.ts"],
  ["loops-come-from-the-registry", "bench/cli/a.ts", "loops/langgraph/b.ts"],
  ["the-registry-is-lazy", "bench/registry.ts", "loops/langgraph/b.ts"],
  ["only-the-simulator-loads-a-script", "shared/d.ts", "shared/b.script.ts"],
];

test("each import rule catches an import that breaks it, even one of types alone", () => {
  const cwd = temporaryFolder();
  const write = (file, text) => {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), text);
  };
  for (const [, from, to] of PLANTED) {
    const isFile = to.endsWith(".ts");
    if (isFile) write(to, "");
    write(from, `import type { X } from "${isFile ? `./${relative(dirname(from), to)}` : to}";`);
  }
  const program = join(ROOT, "node_modules/dependency-cruiser/bin/dependency-cruiser.mjs");
  const flags = ["--config", join(ROOT, ".dependency-cruiser.js"), "--output-type", "json"];
  const { stdout } = spawnSync(process.execPath, [program, ...flags, "."], {
    cwd,
    encoding: "utf8",
  });
  const found = JSON.parse(stdout).summary.violations.map(({ rule, from, to }) => [
    rule.name,
    from,
    to,
  ]);
  expect(found.sort()).toEqual(PLANTED.toSorted());
});
