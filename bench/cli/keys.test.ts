import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, tempFolder } from "../../testing/cli.ts";
import { json, startUpstream } from "../../testing/upstream.ts";

const [KEY_A, KEY_B] = ["sk-a-0123456789abcdef", "sk-b-0123456789abcdef"];

/** A provider that refuses every call, so that a saved run is left to resume. */
async function setUp() {
  const { origin, requests } = await startUpstream(json({ error: { message: "No." } }, 400));
  const cwd = tempFolder();
  return {
    url: `${origin}/v1`,
    cwd,
    settings: (text) => writeFileSync(join(cwd, ".env"), `LLM_MODEL=m\n${text}`),
    async keysOf(args, env) {
      const { stderr } = await runCli(args, { cwd, env });
      return { stderr, keys: requests.splice(0).map(({ headers }) => headers.authorization) };
    },
    resume: () => ["resume", readdirSync(join(cwd, "saved"))[0], "--state", "saved"],
  };
}

test("a key goes only to the origin that is set beside it", async () => {
  const { url, settings, keysOf, resume } = await setUp();
  settings(`LLM_BASE_URL=${url}\nLLM_API_KEY=${KEY_A}`);
  expect((await keysOf(["ask", "Hi", "--live", "--state", "saved"])).keys).toEqual([
    `Bearer ${KEY_A}`,
  ]);

  settings(`LLM_BASE_URL=http://127.0.0.1:1/v1\nLLM_API_KEY=${KEY_B}`);
  for (const [args, env] of [
    [resume()],
    [["ask", "Hi", "--base-url", url]],
    [["ask", "Hi", "--live"], { LLM_BASE_URL: url }],
  ]) {
    const { keys, stderr } = await keysOf(args, env);
    expect(keys).toEqual([undefined]);
    expect(stderr).toContain("LLM_API_KEY is not sent");
  }
});

test("a key with no address goes to the one that is named, and to a stored one that had it before", async () => {
  const { url, cwd, settings, keysOf, resume } = await setUp();
  settings(`LLM_API_KEY=${KEY_A}`);
  await keysOf(["ask", "Hi", "--base-url", url, "--state", "saved"]);
  expect((await keysOf(resume())).keys).toEqual([`Bearer ${KEY_A}`]);
  expect(readFileSync(join(cwd, "saved", resume()[1], "record.json"), "utf8")).not.toContain(KEY_A);

  settings(`LLM_API_KEY=${KEY_B}`);
  expect(await keysOf(resume())).toEqual({
    keys: [],
    stderr: expect.stringContaining("--base-url"),
  });
  expect((await keysOf([...resume(), "--base-url", url])).keys).toEqual([`Bearer ${KEY_B}`]);
  expect((await keysOf(resume())).keys).toEqual([`Bearer ${KEY_B}`]);
});
