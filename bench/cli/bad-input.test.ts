import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, tempFolder } from "../../testing/cli.ts";

const LOCAL = "http://127.0.0.1:1/v1";

test.each([
  [["run", "--loops", "handwritten,nope"], /no loop "nope".*langgraph/],
  [["run", "--suite", "nope"], /no suite "nope".*debate/],
  [["run", "--nope"], /unknown option '--nope'/],
  [["run", "--concurrency", "1.5"], /--concurrency.*whole number/],
  [["run", "--concurrency", "1,,2"], /--concurrency.*whole number/],
  [["run", "--concurrency", "1000000"], /--concurrency.*to 10000/],
  [["run", "--motions", "blank.txt"], /blank.txt is empty/],
  [["run", "--out", "blank.txt"], /output folder blank.txt/],
  [["run", "--base-url", LOCAL], /needs a cap/],
  [["run", "--base-url", LOCAL, "--max-cost", "1"], /LLM_PRICE_INPUT/],
  [["run", "--record", "r.jsonl"], /for a live run/],
  [["run", "--recording", "blank.txt"], /recording blank.txt cannot be read/],
  [["report"], /no results in results/],
  [["debate", " \t"], /motion is empty/],
  [["debate", "m", "--corpus", "missing"], /missing does not exist/],
  [["debate", "m", "--corpus", "empty"], /corpus empty is empty/],
  [["ask", ""], /prompt is empty/],
  [["ask", "q", "--live"], /needs LLM_BASE_URL/],
  [["ask", "q", "--max-cost", "1"], /prices, which are unknown/],
  [["ask", "q", "--mcp", "bailian"], /BAILIAN_API_KEY/],
  [["ask", "q", "--trace", "blank.txt"], /exists already/],
  [["replay", "missing.jsonl"], /missing.jsonl does not exist/],
])("%j exits 2, names the cause and writes nothing", async (args, cause) => {
  const cwd = tempFolder();
  mkdirSync(join(cwd, "empty"));
  writeFileSync(join(cwd, "blank.txt"), "\ufeff\r\n\r\n");
  const { code, stdout, stderr } = await runCli(args, { cwd });
  expect(stderr).toMatch(cause);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  expect(readdirSync(cwd).sort()).toEqual(["blank.txt", "empty"]);
});
