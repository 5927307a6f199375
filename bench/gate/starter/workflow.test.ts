import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHATS, project } from "../../../testing/agents.ts";
import { ROOT, tempFolder } from "../../../testing/cli.ts";
import { stepOf } from "../../../testing/workflow.ts";
import { workflowFor } from "./workflow.ts";

const PLACE = { folder: ".", recording: "traffic.jsonl" };

test.for([
  { install: "npm ci && npm run build", hasLoopBench: true },
  { install: "corepack pnpm install --frozen-lockfile" },
  { install: "uv sync --frozen", isPython: true },
])("actionlint accepts the workflow for $install", (given, { skip }) => {
  skip(spawnSync("actionlint", ["-version"]).status !== 0, "actionlint is not on the PATH.");
  const input = workflowFor(given, PLACE);
  expect(spawnSync("actionlint", ["-"], { input, encoding: "utf8" })).toMatchObject({
    status: 0,
    stdout: "",
  });
});

test("its steps fail a dearer model, and keep one comment, or else only the summary", () => {
  const made = project({ model: "gpt-4o-mini" }, undefined, CHATS.slice(0, 1));
  for (const args of [["init"], ["add", "."], ["commit", "-m", "First"]]) made.git(...args);
  made.behave({});
  const temp = tempFolder();
  const programs = {
    "loop-bench": `exec "${process.execPath}" "${ROOT}/bench/cli/main.ts" "$@"`,
    gh: 'case "$*" in *--paginate*) echo "$EARLIER" ;; *) echo "$*" >> "$RUNNER_TEMP/sent" ;; esac; exit $REFUSES',
  };
  for (const [name, script] of Object.entries(programs)) {
    writeFileSync(join(temp, name), `#!/bin/sh\n${script}\n`);
    chmodSync(join(temp, name), 0o755);
  }
  const env = {
    ...process.env,
    PATH: `${temp}:${process.env.PATH}`,
    RUNNER_TEMP: temp,
    GITHUB_STEP_SUMMARY: join(temp, "summary"),
    GITHUB_REPOSITORY: "shop/agent",
    BASE: "HEAD",
    PULL: "7",
  };
  const run = (name, more) =>
    execFileSync("bash", ["-ec", stepOf(workflowFor({}, PLACE), name)], {
      cwd: made.cwd,
      env: { ...env, ...more },
      stdio: "pipe",
      encoding: "utf8",
    });

  expect(() => run("Compare with the base commit")).toThrow(expect.objectContaining({ status: 1 }));
  run("Show the verdict");
  expect(readFileSync(env.GITHUB_STEP_SUMMARY, "utf8")).toMatch(
    /^## loop-bench: fail.*\n\n.*per 1,000 conversations.*\n\n.*p95/,
  );
  run("Show the verdict", { EARLIER: "42" });
  expect(readFileSync(join(temp, "sent"), "utf8")).toMatch(
    /^api --silent repos\/shop\/agent\/issues\/7\/comments .*\n.*-X PATCH repos\/shop\/agent\/issues\/comments\/42 /,
  );
  expect(run("Show the verdict", { REFUSES: "1" })).toContain("only in its summary");
});
