import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ProcessTree } from "../../../bench/core/process-tree.ts";
import { ROOT, tempFolder } from "../../cli.ts";
import { needInstalled } from "../agent-run.ts";

const VENV = join(import.meta.dirname, "../.venv");
/** A process and its fork each hold a cycle that only a collection frees, and that then leaves a file. */
const PROGRAM = `
import gc, os, time
gc.disable()
class Cycle:
    def __del__(self): open(str(os.getpid()), "w").close()
cycle = Cycle(); cycle.me = cycle; del cycle
if os.fork() == 0: print("ready", flush=True)
time.sleep(60)
`;

test("weighing makes every Python process collect its garbage, and gives its resident data", async ({
  skip,
}) => {
  skip(!existsSync("/proc"), "Only Linux shows a process's memory.");
  needInstalled(skip, join(VENV, "installed"));
  const [tree, cwd] = [new ProcessTree(), tempFolder()];
  const env = {
    ...tree.env,
    PYTHONDONTWRITEBYTECODE: "1",
    PYTHONPATH: join(ROOT, "bench/gateway/seal/hooks"),
    LOOP_BENCH_SEAL: JSON.stringify({ variables: {} }),
  };
  const child = spawn(join(VENV, "bin/python"), ["-c", PROGRAM], { cwd, env });
  onTestFinished(() => tree.kill());
  await once(child.stdout, "data");
  expect(readdirSync(cwd)).toEqual([]);
  expect(await tree.heldBytes()).toBeGreaterThan(2e6);
  expect(readdirSync(cwd)).toHaveLength(2);
});
