import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { CHATS, isRunning, project, runOf, SERVICE } from "../../../testing/agents.ts";
import { runCli, startCli, tempFolder } from "../../../testing/cli.ts";
import { said, user } from "../../../testing/traffic.ts";
import { json, startUpstream } from "../../../testing/upstream.ts";
import { freePort } from "../../core/port.ts";

const KEY = "gsk_madeUp0123456789abcdef";
const CARD = "4111-1111-1111-1110";
const CHECK = [
  "check",
  "--against",
  "HEAD",
  "--loops",
  "./agent.json",
  "--recording",
  "traffic.jsonl",
  "--tolerance",
  "turnP95Ms=off,firstTextP95Ms=off,cpuMsPerTurn=off,ownMsPerTurn=off,heldKbPerTurn=off",
];
const COMMANDS = [
  ["run", runOf("./agent.json")],
  ["check", CHECK],
];

function committed(made) {
  made.write(".gitignore", ".env*\ndata\nnode_modules\nconfig.json\n");
  for (const args of [["init"], ["add", "."], ["commit", "-m", "First"]]) made.git(...args);
  return made;
}

/** The files under a folder that hold the text. Links are not followed. */
const holding = (folder, text) =>
  spawnSync("grep", ["-rlE", text, folder], { encoding: "utf8" })
    .stdout.split("\n")
    .filter(Boolean);

describe.each(COMMANDS)("%s", (_name, args) => {
  test("leaves the user's tree unchanged, and sends nothing to the provider that .env names", async () => {
    const provider = await startUpstream();
    const start =
      "echo lost > data/orders; rm -r node_modules/*; set -a; . ./.env; . ./.env.local; node agent.mjs";
    const eachTurn = `fetch(process.env.GROQ_BASE_URL + "/chat/completions", { method: "POST",
      body: '{"model":"m","messages":[{"role":"user","content":"A title, please."}]}' }).then((r) => r.status)`;
    const made = committed(
      project({ eachTurn, showsEnv: true }, { ...SERVICE, start }, CHATS.slice(0, 2)),
    );
    for (const folder of ["data", "node_modules/shop"])
      mkdirSync(join(made.cwd, folder), { recursive: true });
    made.write("data/orders", "mine");
    made.write("node_modules/shop/index.js", "mine");
    made.write(".env", `OPENAI_BASE_URL=${provider.origin}/v1\nOPENAI_API_KEY=sk-${KEY}\n`);
    made.write(".env.local", `GROQ_BASE_URL=${provider.origin}/openai/v1\nGROQ_API_KEY=${KEY}\n`);

    const { stdout, stderr } = await runCli(args, made);
    expect(stderr).toContain("Wrote ");
    // Four calls of its own, and a title in each turn.
    expect(args === CHECK ? stdout : JSON.stringify(made.results())).toMatch(/modelCalls\W+6\b/);
    expect(provider.requests).toEqual([]);
    expect(JSON.stringify(made.notes())).not.toContain(KEY);
    expect(holding(made.cwd, "^mine")).toHaveLength(2);
  });

  test("fails an agent that swallows the gateway's refusal of an embedding", async () => {
    const eachTurn = 'fetch(process.env.OPENAI_BASE_URL + "/embeddings", { method: "POST" })';
    const { code, stdout, stderr } = await runCli(args, committed(project({ eachTurn })));
    expect(code).toBe(1);
    expect(stdout + stderr).toContain("sent POST /v1/embeddings, which is no model call");
  });
});

test.each([
  ["run", 0, runOf("handwritten,./agent.json")],
  ["run", 2, runOf("handwritten,./agent.json")],
  ["check", 0, CHECK],
  ["check", 2, CHECK],
])(
  "%s stores a failure after %i good turns with no key, and quotes only with --quote",
  async (_name, after, args) => {
    const chat = {
      messages: [
        user(`My card is ${CARD}.\n::error::Mine`),
        said("Thanks."),
        user("Bye."),
        said("Bye."),
      ],
    };
    const made = committed(project({ after, trouble: "tells" }, SERVICE, [chat, chat]));
    made.write(".env.local", `GROQ_API_KEY=${KEY}\nSHOP_TOKEN=shop-0123456789\n`);
    const { code, stdout, stderr } = await runCli(args, made);
    expect(code).toBe(1);
    expect(stdout + stderr).toContain(CARD);
    expect(stdout + stderr).not.toMatch(/0123456789|^\s*::error/m);
    const scratch = join(made.cwd, "scratch");
    expect(holding(scratch, "support|agent.json")).not.toEqual([]);
    expect(holding(scratch, `${CARD}|is starting`)).toEqual([]);
    if (after > 0) return;

    await runCli([...args, "--quote"], made);
    expect(holding(scratch, CARD)).not.toEqual([]);
    expect(holding(scratch, "0123456789")).toEqual([]);
  },
);

test.each(["the command", "its whole group"])(
  "no key is copied, and nothing is left after SIGKILL of %s",
  async (whom) => {
    const made = committed(project({ trouble: "hangs", ignoresSigterm: true }));
    made.write(
      ".env",
      `# OPENAI_API_KEY=sk-old-0123456789abcdef\nexport GROQ_API_KEY="${KEY}"\nAWS_SECRET_ACCESS_KEY=aws/0123456789+abcdef\n`,
    );
    made.write("config.json", { key: KEY });
    const TMPDIR = tempFolder();
    const cli = startCli(CHECK, {
      cwd: made.cwd,
      env: { TMPDIR },
      on: (command) => ["setsid", ...command],
    });
    await expect.poll(() => made.notes().length, { timeout: 60_000 }).toBe(2);
    expect(holding(TMPDIR, "dummy-key")).toHaveLength(4); // Two files, in each commit's copy.
    expect(holding(TMPDIR, "0123456789[+]?abcdef")).toEqual([]);
    process.kill(whom === "the command" ? cli.child.pid : -cli.child.pid, "SIGKILL");
    await expect
      .poll(() => [...made.survivors(), ...readdirSync(TMPDIR)], { timeout: 20_000 })
      .toEqual([]);
  },
);

test("a full disk and a project that is too large get a clear error", async ({ skip }) => {
  const made = committed(project());
  mkdirSync(join(made.cwd, "data"));
  made.write("data/large", "");
  truncateSync(join(made.cwd, "data/large"), 3e9);
  expect(await runCli(CHECK, made)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/over 2 GiB.*\/data\. .*"links"/),
  });
  made.write("agent.json", { ...SERVICE, links: ["data"] });
  expect((await runCli(runOf("./agent.json"), made)).code).toBe(0);

  const unshare = ["unshare", "--user", "--map-root-user", "--mount"];
  skip(
    spawnSync(unshare[0], [...unshare.slice(1), "true"]).status !== 0,
    "This machine allows no namespace.",
  );
  made.write("filler", "x".repeat(4e6));
  const TMPDIR = tempFolder();
  const on = (command) => [
    ...unshare,
    "sh",
    "-c",
    'mount -t tmpfs -o size=3m none "$TMPDIR" && exec "$@"',
    "-",
    ...command,
  ];
  const { stderr } = await runCli(CHECK, { cwd: made.cwd, env: { TMPDIR }, on });
  expect(stderr).toMatch(/^loop-bench: .*could not be copied.*ENOSPC.*Make room.*\n$/);
});

test("an agent that a daemon runs has no CPU or memory figure", async () => {
  const made = project();
  const daemon = await startUpstream((response, { body }) => {
    const server = spawn(process.execPath, ["agent.mjs"], { cwd: made.cwd, env: JSON.parse(body) });
    onTestFinished(() => void server.kill());
    response.on("close", () => server.kill()).write("Started.");
  });
  const settings = '{\\"PORT\\":\\"$PORT\\",\\"OPENAI_BASE_URL\\":\\"$OPENAI_BASE_URL\\"}';
  made.write("agent.json", { ...SERVICE, start: `curl -sN -d "${settings}" ${daemon.origin}` });
  const { code, stderr } = await runCli(runOf("./agent.json"), made);
  expect(code, stderr).toBe(0);
  expect(made.results().rows[0].metrics).toMatchObject({
    modelCalls: 4,
    cpuMsPerCall: null,
    peakRssMb: null,
  });
});

test("a running service that goes around the gateway gets one turn", async () => {
  const provider = await startUpstream(json({ choices: [{ message: { content: "Paid for." } }] }));
  const [port, gatewayPort] = [await freePort(), await freePort()];
  const request = { ...SERVICE.request, url: `http://127.0.0.1:${port}/chat` };
  const made = project({}, { format: 1, request, gatewayPort });
  const env = { PORT: String(port), OPENAI_BASE_URL: provider.origin };
  const service = spawn(process.execPath, ["agent.mjs"], { cwd: made.cwd, env });
  onTestFinished(() => void service.kill());
  while (!String(await once(service.stdout, "data")).includes("Listening"));
  const { code, stderr } = await runCli(runOf("./agent.json"), made);
  expect([code, provider.requests.length, isRunning(service.pid)]).toEqual([1, 1, true]);
  expect(stderr).toContain("never called the gateway");
});

test("an agent whose start drops the hook is stopped before its first turn", async () => {
  const start = (options) => ({
    ...SERVICE,
    start: `NODE_OPTIONS="${options}--no-warnings" node agent.mjs`,
  });
  const made = project({ eachTurn: "Promise.resolve(1)" }, start(""));
  expect((await runCli(runOf("./agent.json"), made)).stderr).toContain("replaces NODE_OPTIONS");
  expect(made.notes().filter((note) => note.said)).toEqual([]);
  made.write("agent.json", start("$NODE_OPTIONS "));
  expect((await runCli(runOf("./agent.json"), made)).code).toBe(0);
});

test("a workspace's package and an editable Python package are loaded from the copy", async () => {
  const load = `node -e 'require("shop")' && .venv/bin/python -c 'import shop' && node agent.mjs`;
  const made = project({}, { ...SERVICE, start: load });
  for (const folder of ["node_modules", "packages/shop", "src"])
    mkdirSync(join(made.cwd, folder), { recursive: true });
  made.write(
    "packages/shop/index.js",
    'require("fs").writeFileSync(__dirname + "/log", "written")',
  );
  symlinkSync("../packages/shop", join(made.cwd, "node_modules/shop"));
  made.write("src/shop.py", 'open(__file__ + ".log", "w").write("written")');
  execFileSync("python3", ["-m", "venv", "--without-pip", ".venv"], made);
  const [version] = readdirSync(join(made.cwd, ".venv/lib"));
  made.write(`.venv/lib/${version}/site-packages/shop.pth`, join(made.cwd, "src"));
  const { code, stderr } = await runCli(runOf("./agent.json"), made);
  expect(code, stderr).toBe(0);
  expect(holding(made.cwd, "^written")).toEqual([]);
});

test("the copy has the commit, its own generated code, and settings that lead into it", async () => {
  const writes =
    "echo lost > $DATA/orders; echo lost > $MORE/orders; echo lost > node_modules/.prisma/client";
  const start = `set -ea; . ./.env; git log -1; ${writes}; node agent.mjs`;
  const made = committed(project({}, { ...SERVICE, start }));
  for (const folder of ["data", "node_modules/.prisma"])
    mkdirSync(join(made.cwd, folder), { recursive: true });
  for (const file of ["data/orders", "node_modules/.prisma/client"]) made.write(file, "mine");
  made.write(".env", `PORT=3000\nDATA=${made.cwd}/data\n`);
  writeFileSync(join(made.cwd, ".env.old"), "# cl\xe9\n", "latin1");
  const env = { MORE: `${made.cwd}/data` };
  const { code, stderr } = await runCli(runOf("./agent.json"), { cwd: made.cwd, env });
  expect(code, stderr).toBe(0);
  expect(holding(made.cwd, "^mine")).toHaveLength(2);
});
