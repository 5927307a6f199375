// The CI workflow that `init` writes.

import { quote } from "shlex";
import type { Project } from "./project.ts";

/** It tells the gate's comment from the others on a pull request. */
const MARK = "## loop-bench:";

/** `folder` leads from the repository's root to the agent file. The gate installs the agent itself. */
export function workflowFor(
  { install = "", isPython, hasLoopBench }: Project,
  { folder, recording }: { folder: string; recording: string },
): string {
  const setUp = [
    isPython && '- uses: actions/setup-python@v6\n        with:\n          python-version: "3.12"',
    install.startsWith("uv ") && "- run: pip install uv",
    /pnpm|yarn/.test(install) && "- run: npm install --global corepack && corepack enable",
    hasLoopBench
      ? `- run: ${install.replace(" && npm run build", "")}`
      : `- name: Install loop-bench
        env:
          PACKAGE: \${{ vars.LOOP_BENCH_PACKAGE }}
        run: |
          npm install --prefix "$RUNNER_TEMP/loop-bench" --allow-git=root --allow-remote=root \\
            "\${PACKAGE:?Set the repository variable LOOP_BENCH_PACKAGE to a git URL or a tarball}"
          echo "$RUNNER_TEMP/loop-bench/node_modules/.bin" >> "$GITHUB_PATH"`,
  ];
  return `name: loop-bench

on: pull_request

permissions:
  contents: read
  pull-requests: write # For the comment.

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
${hasLoopBench ? "    env:\n      npm_config_allow_git: all # As on npm 11. npm 12 would refuse a git URL.\n" : ""}    defaults:
      run:
        working-directory: ${JSON.stringify(folder)}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The gate needs the base commit.
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false # It would call pnpm or Yarn before they are there.
      ${setUp.filter(Boolean).join("\n      ")}
      # The agent's tools really run. Exit code 3 means that only a timing is open, on a noisy runner.
      - name: Compare with the base commit
        env:
          BASE: \${{ github.event.pull_request.base.sha }}
        run: |
          ${hasLoopBench ? "npx --no " : ""}loop-bench check --against "$BASE" --loops ./agent.json --recording ${quote(recording)} \\
            --out "$RUNNER_TEMP/check" || status=$?
          if [ "$status" = 3 ]; then echo "::warning::The runner was too noisy for a timing."; else exit "\${status:-0}"; fi
      - name: Show the verdict
        if: \${{ !cancelled() }}
        env:
          GH_TOKEN: \${{ github.token }}
          PULL: \${{ github.event.pull_request.number }}
        run: |
          summary="$RUNNER_TEMP/check/summary.md"
          if [ ! -f "$summary" ]; then
            summary="$RUNNER_TEMP/none.md"
            echo "${MARK} could not be measured. The log of the job says why." > "$summary"
          fi
          cat "$summary" >> "$GITHUB_STEP_SUMMARY"
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.type == "Bot" and (.body | startswith("${MARK}"))) | .id'
          id=$(gh api --paginate "$issues/$PULL/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then set -- -X PATCH "$issues/comments/$id"; else set -- "$issues/$PULL/comments"; fi
          gh api --silent "$@" -F "body=@$summary" || echo "This job may not comment, so the verdict is only in its summary."
      - uses: actions/upload-artifact@v4
        if: \${{ !cancelled() }}
        with:
          name: loop-bench
          path: \${{ runner.temp }}/check
          if-no-files-found: ignore
`;
}
