// --local as a user meets it: a hub on loopback, the real llama.cpp, and the tiny generated model.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { runCli, startCli, tempFolder } from "../../testing/cli.ts";
import { llamaSkipReason } from "../../testing/llama.ts";
import { json, startUpstream } from "../../testing/upstream.ts";
import { installedServer } from "./installation.ts";
import { ANSWER, tinyModel } from "./tiny-model.ts";

beforeEach(({ skip }) => skip(llamaSkipReason() !== undefined, llamaSkipReason()));

const MODEL = Buffer.concat(tinyModel());
const OID = createHash("sha256").update(MODEL).digest("hex");
const listed = (path) => ({ path, size: MODEL.length, oid: "ab", lfs: { oid: OID } });
const NOBODY = "http://127.0.0.1:9";

/** With an empty cache, so llama.cpp is the one on the PATH. */
function user(hub) {
  const env = {
    XDG_CACHE_HOME: tempFolder(),
    PATH: `${dirname(installedServer())}:${process.env.PATH}`,
    HF_ENDPOINT: hub,
    HF_TOKEN: "",
    LLAMA_ARG_THREADS: "1",
  };
  const cwd = tempFolder();
  const run = (args, more = {}) => runCli(args, { cwd, env: { ...env, ...more } });
  const ask = (flags = [], more = {}) => run(["ask", "Is it safe?", "--local", ...flags], more);
  const file = join(cwd, "mine.gguf");
  writeFileSync(file, MODEL);
  return { env, cwd, run, ask, file };
}

function hubWith(files, send) {
  return startUpstream((response, received) =>
    received.url.endsWith("/tree/main") ? json(files)(response) : send(response, received),
  );
}

test("the first use names the download, goes on after a break, and later needs no network", async () => {
  const half = MODEL.length >> 1;
  const hub = await hubWith(["m-q4_0.gguf", "m-q8_0.gguf"].map(listed), (response, { headers }) => {
    if (headers.range) return response.writeHead(206).end(MODEL.subarray(half));
    response.writeHead(200, { "content-length": MODEL.length });
    response.write(MODEL.subarray(0, half), () => setTimeout(() => response.destroy(), 300));
  });
  const { ask } = user(hub.origin);

  const broken = await ask();
  expect(broken.code).toBe(1);
  expect(broken.stderr).toMatch(
    /Downloading Qwen\S+ from Hugging Face \(1 MB\).*broke off.*again/s,
  );
  const whole = await ask();
  expect([whole.code, whole.stdout]).toEqual([0, expect.stringContaining(ANSWER)]);
  expect(hub.requests.at(-1)).toMatchObject({
    url: expect.stringMatching(/q8_0.gguf$/),
    headers: { range: `bytes=${half}-` },
  });
  expect((await ask([], { HF_ENDPOINT: NOBODY })).code).toBe(0);
});

test("a damaged download is deleted, and a hub that lacks the default gives the stand-in", async () => {
  const { origin } = await startUpstream((response, { url }) => {
    if (url.includes("Qwen")) return response.writeHead(403).end();
    if (url.endsWith("/tree/main")) return json([listed("m.gguf")])(response);
    return response.end(Buffer.alloc(MODEL.length));
  });
  const { ask, env } = user(origin);
  const { code, stderr } = await ask();
  expect(code).toBe(1);
  expect(stderr).toMatch(/SmolLM2-360M-Instruct takes its place.*came damaged/s);
  const left = readdirSync(env.XDG_CACHE_HOME, { recursive: true });
  expect(left.filter((path) => path.includes(".gguf"))).toEqual([]);
});

test("what cannot work is refused with its cause and its remedy", async () => {
  const hub = await startUpstream((response, { url }) => {
    if (url.includes("/many/")) return json(["m-Q2_K.gguf", "m-F16.gguf"].map(listed))(response);
    if (url.includes("/weights/")) return json([listed("pytorch_model.bin")])(response);
    if (url.includes("/gated/")) {
      return json([{ ...listed("m.gguf"), lfs: { oid: "*".repeat(64) } }])(response);
    }
    return response.writeHead(404).end();
  });
  const { ask, cwd } = user(hub.origin);
  writeFileSync(join(cwd, "text.gguf"), "no model");
  const cases = [
    [[], { HF_ENDPOINT: NOBODY }, /cannot be reached.*--model FILE/],
    [["--model", "acme/gone"], {}, /404 for acme\/gone.*Check the name/],
    [["--model", "acme/many"], {}, /Choose from: acme\/many:Q2_K, acme\/many:F16/],
    [["--model", "acme/gated"], {}, /acme\/gated is gated.*HF_TOKEN/],
    [["--model", "acme/weights"], {}, /has no GGUF file/],
    [["--model", "gpt-5"], {}, /no file and no name on Hugging Face/],
    [["--model", "https://hub.invalid/m.gguf"], {}, /no file and no name on Hugging Face/],
    [["--max-cost", "1"], {}, /^loop-bench: --max-cost needs/],
    [[], { PATH: cwd }, /^loop-bench: llama.cpp was not found/],
    [["--model", "gone.gguf"], {}, /gone.gguf does not exist/],
    [["--model", "text.gguf"], {}, /did not start on text.gguf.*whole GGUF file/],
    [["--live"], {}, /cannot be used with/],
  ];
  for (const [flags, env, error] of cases) {
    const { code, stderr } = await ask(flags, env);
    expect([code > 0, stderr]).toEqual([true, expect.stringMatching(error)]);
    expect(stderr).not.toMatch(/^\s+at /m);
  }
});

test("a saved run resumes on a new server, and the user's key stays away from it", async () => {
  const { ask, run, file } = user(NOBODY);
  const flags = ["--model", file, "--needs-approval", "search_evidence"];
  const paused = await ask(flags, { LLM_API_KEY: "not a key" });
  const [, id] = /Saving as (\S+),/.exec(paused.stderr);
  const resumed = await run(["resume", id, "--approve"]);
  expect([resumed.code, resumed.stdout]).toEqual([0, expect.stringContaining(ANSWER)]);
});

test.for(["handwritten", "langgraph"])(
  "on Responses, %s notices a reply that was cut off",
  async (loop) => {
    const { ask, file } = user(NOBODY);
    const settings = { LLM_API: "responses", LLM_MAX_OUTPUT_TOKENS: "5" };
    const { stderr } = await ask(["--model", file, "--loop", loop, "--max-steps", "1"], settings);
    expect(stderr).toContain('stopped with "truncated"');
  },
);

test.for(["SIGINT", "SIGKILL"])("the server ends with a gateway that gets %s", async (signal) => {
  const { env, file } = user(NOBODY);
  const { child, printed, ended } = startCli(["gateway", "--local", "--model", file], { env });
  const [baseUrl] = await printed(/http:\S+\/v1/);
  const body = JSON.stringify({ model: "any", messages: [{ role: "user", content: "Hello" }] });
  const reply = await fetch(`${baseUrl}/chat/completions`, { method: "POST", body });
  expect((await reply.json()).choices[0].message.content).toBe(ANSWER);

  const childOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim();
  const [server] = childOf(child.pid).split(" ").map(childOf).filter(Boolean);
  expect(existsSync(`/proc/${server}/exe`)).toBe(true);
  child.kill(signal);
  await ended;
  await expect.poll(() => existsSync(`/proc/${server}/exe`), { timeout: 10_000 }).toBe(false);
});

test("a local run needs no cap, and its results hold no folder of the model", async () => {
  const { run, cwd, file } = user(NOBODY);
  const flags = ["--suite", "live-debate", "--quick", "--loops", "handwritten"];
  const { code, stdout, stderr } = await run(["run", ...flags, "--local", "--model", file]);
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/verdict are 0\/1.*The server read \d.*evidence about `mine.gguf` only/s);
  expect(readFileSync(join(cwd, "scratch/live-debate.json"), "utf8")).not.toContain(cwd);
}, 180_000);
