// The CI workflow that `init` writes.

import { quote } from "shlex";
import type { Project } from "./project.ts";

/** `folder` leads from the repository's root to the agent file. */
export function workflowFor(
  { install, isPython, hasLoopBench }: Project,
  { folder, recording }: { folder: string; recording: string },
): string {
  const setUp = [
    isPython && '- uses: actions/setup-python@v6\n        with:\n          python-version: "3.12"',
    install?.startsWith("uv ") && "- run: pip install uv",
    install && `- run: ${install}`,
    !hasLoopBench &&
      `- name: Install loop-bench
        env:
          PACKAGE: \${{ vars.LOOP_BENCH_PACKAGE }}
        run: |
          npm install --prefix "$RUNNER_TEMP/loop-bench" "\${PACKAGE:?Set the repository variable LOOP_BENCH_PACKAGE to a git URL or a tarball}"
          echo "$RUNNER_TEMP/loop-bench/node_modules/.bin" >> "$GITHUB_PATH"`,
  ];
  return `name: loop-bench

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: ${JSON.stringify(folder)}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The gate needs the base commit.
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      ${setUp.filter(Boolean).join("\n      ")}
      # The agent's tools really run. Exit code 3 is "inconclusive", which a noisy runner can cause.
      - name: Compare with the base commit
        env:
          BASE: \${{ github.event.pull_request.base.sha }}
        run: |
          ${hasLoopBench ? "npx --no " : ""}loop-bench check --against "$BASE" --loops ./agent.json --recording ${quote(recording)} \\
            --out "$RUNNER_TEMP/check" || status=$?
          if [ "$status" = 3 ]; then echo "::warning::The check was inconclusive. The summary says why."; else exit "\${status:-0}"; fi
      - name: Show the summary
        if: always()
        run: |
          if [ -f "$RUNNER_TEMP/check/summary.md" ]; then cat "$RUNNER_TEMP/check/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: loop-bench
          path: \${{ runner.temp }}/check
          if-no-files-found: ignore
`;
}
