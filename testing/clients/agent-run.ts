// Runs an agent file through the command line, for the tests of the services and of the examples.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext } from "vitest";
import { ROOT, runCli, tempFolder } from "../cli.ts";

const NOT_INSTALLED = "The SDKs are not installed. Run: bash scripts/install-clients.sh";
const ONE_PASS = ["--profile", "instant", "--concurrency", "2", "--rounds", "1", "--no-warm-up"];

export const BOOKSHOP = join(ROOT, "examples/bookshop.jsonl");

export interface AgentRun {
  readonly metrics: Record<string, number | null>;
  readonly packages: Record<string, string>;
}

/** Skips the test if a path is missing, or fails it where the SDKs are required. */
export function needInstalled(skip: TestContext["skip"], ...paths: string[]): void {
  if (paths.every(existsSync)) return;
  skip(process.env.LOOP_BENCH_REQUIRE_CLIENTS !== "1", NOT_INSTALLED);
  throw new Error(NOT_INSTALLED);
}

/** Plays each conversation once. No turn may fail, and no process may try a host beyond loopback. */
export async function runAgent(
  file: string,
  recording: string,
  variables?: Record<string, string>,
): Promise<AgentRun> {
  const cwd = tempFolder();
  const blocked = join(cwd, "blocked");
  // A proxy on loopback would hide an outside host from the guards.
  const proxies = Object.keys(process.env).filter((name) => /_proxy$/i.test(name));
  const env = {
    ...Object.fromEntries(proxies.map((name) => [name, ""])),
    BLOCKED_LOG: blocked,
    NODE_OPTIONS: `--import=${join(ROOT, "testing/loopback-only.js")}`,
    PYTHONPATH: import.meta.dirname,
    PYTHONDONTWRITEBYTECODE: "1",
    ...variables,
  };
  const args = ["run", "--loops", file, "--recording", recording, "--out", cwd, ...ONE_PASS];
  const { code, stderr } = await runCli(args, { cwd, env });
  expect(existsSync(blocked) && readFileSync(blocked, "utf8")).toBe(false);
  expect(code, stderr).toBe(0);
  const { rows, provenance } = JSON.parse(readFileSync(join(cwd, "workload.json"), "utf8"));
  expect(rows, stderr).toMatchObject([{ metrics: { failures: 0, untimedFailures: 0 } }]);
  return { metrics: rows[0].metrics, packages: provenance.packages };
}
