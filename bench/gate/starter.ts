// The agent file and the CI workflow that `init` writes, from what a project's folder shows.

import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { quote } from "shlex";
import { readTextFile } from "../../shared/text/files.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import { AGENT_FORMAT } from "../runner/contestants/agent-file.ts";
import { isReserved } from "../runner/contestants/contestant.ts";

export interface Project {
  readonly name: string;
  readonly start: string;
  readonly install?: string;
  readonly isPython: boolean;
  /** Whether its own install brings loop-bench. */
  readonly hasLoopBench: boolean;
}

const VENV = "python3 -m venv .venv && .venv/bin/pip install";
/** The first file that a project has says how it is installed. */
const INSTALLS = {
  "package-lock.json": "npm ci",
  "pnpm-lock.yaml": "corepack pnpm install --frozen-lockfile",
  "yarn.lock": "corepack yarn install",
  "package.json": "npm install",
};
const PYTHON_INSTALLS = {
  "uv.lock": "uv sync --frozen",
  "requirements.txt": `${VENV} -r requirements.txt`,
  "pyproject.toml": `${VENV} .`,
};
const PROGRAMS = ["server", "app", "main", "agent", "index"];

export function projectIn(folder: string): Project {
  const has = (name: string): boolean => existsSync(join(folder, name));
  const first = (installs: Record<string, string>): string | undefined =>
    Object.entries(installs).find(([name]) => has(name))?.[1];
  const program = (...endings: string[]): string | undefined =>
    PROGRAMS.flatMap((name) => endings.map((ending) => `${name}.${ending}`)).find(has);
  const text = has("package.json")
    ? readTextFile(join(folder, "package.json"), "manifest", 2 ** 20)
    : "";
  const manifest = parseJson(text);
  const scripts = isRecord(manifest) && isRecord(manifest.scripts) ? manifest.scripts : {};
  const node = scripts.start ? "npm start" : program("ts", "js", "mjs")?.replace(/^/, "node ");
  const isPython = !node && Boolean(first(PYTHON_INSTALLS) ?? program("py"));
  const install = first(isPython ? PYTHON_INSTALLS : INSTALLS);
  const name = basename(folder).slice(0, 60);
  return {
    name: !name || isReserved(name) ? "my-agent" : name,
    start: isPython
      ? `${install ? ".venv/bin/python" : "python3"} ${program("py") ?? "server.py"}`
      : (node ?? "node server.js"),
    install: install && !isPython && scripts.build ? `${install} && npm run build` : install,
    isPython,
    hasLoopBench: !isPython && text.includes('"agent-loop-bench"'),
  };
}

export function agentFileFor({ name, install, start }: Project): string {
  const body = { thread_id: `\${CONVERSATION}`, message: `\${MESSAGE}` };
  const request = { url: `http://127.0.0.1:\${PORT}/chat`, body };
  return `${JSON.stringify({ format: AGENT_FORMAT, name, install, start, request }, null, 2)}\n`;
}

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
