// The seal is tried only on test hosts, in network namespaces that reach nothing else.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { CHATS, project, runOf, SERVICE } from "../../agents.ts";
import { ROOT, runCli, tempFolder } from "../../cli.ts";
import { hasNamespaces, OWN_NETWORK, startHosts } from "../../hosts.ts";
import { needInstalled } from "../agent-run.ts";

const HERE = import.meta.dirname;
const PYTHON = join(HERE, "../.venv/bin/python");
const PROGRAMS = [
  {
    language: "Node",
    command: [process.execPath, join(HERE, "clients.ts")],
    clients: ["fetch", "agent", "undici", "thread", "child", "syncchild", "curl"],
  },
  {
    language: "Python",
    command: [PYTHON, join(HERE, "seal_clients.py")],
    clients: "httpx requests aiohttp httpclient uvaiohttp uvhttpx uvstreams pychild".split(" "),
  },
];
const NAMES = PROGRAMS.flatMap(({ clients }) => clients.map((client) => `${client}.shop.test`));
const KEY = "gsk_madeUp0123456789abcdef";

beforeEach(({ skip }) => {
  skip(!hasNamespaces(), "This machine allows no network namespace.");
  needInstalled(skip, join(HERE, "../.venv/installed"));
});

async function network() {
  const [own, outside] = await startHosts(2);
  const folder = tempFolder();
  const [log, hosts] = [join(folder, "log"), join(folder, "hosts")];
  const names = [...NAMES, "db.test", "proxy.test", "api.groq.test", "shop.openai.azure.test"];
  writeFileSync(hosts, `127.0.0.1 localhost\n${outside.address} ${names.join(" ")}\n`);
  const [program, ...args] = outside.on([process.execPath, join(HERE, "outside.ts"), log]);
  const server = spawn(program, args);
  onTestFinished(() => void server.kill());
  await once(server.stdout, "data");
  const trust = [
    "TEST_CA",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
  ];
  const env = Object.fromEntries(trust.map((name) => [name, `${log}.pem`]));
  const named = [
    "unshare",
    "--mount",
    "sh",
    "-c",
    'mount --bind "$0" /etc/hosts && exec "$@"',
    hosts,
  ];
  const on = (command) => own.on([...named, ...command]);
  return {
    address: outside.address,
    on,
    env,
    arrived: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []),
    /** Plays one conversation of two turns to an agent that runs `eachTurn` and swallows its errors. */
    async run(quirks, file = {}, variables = {}) {
      const made = project(quirks, { ...SERVICE, ...file }, CHATS.slice(0, 1));
      made.write(".env.local", `GROQ_API_KEY=${KEY}\n`);
      symlinkSync(join(ROOT, "node_modules"), join(made.cwd, "node_modules"));
      const flags = runOf("./agent.json", "--quick");
      const ended = await runCli(flags, { cwd: made.cwd, on, env: { ...env, ...variables } });
      return { ...made, ...ended, said: made.notes().flatMap(({ said }) => said ?? []) };
    },
  };
}

const running = (command, url) =>
  `import("node:child_process").then((c) => new Promise((done) => c.execFile("${command[0]}", ["${command[1]}", "${url}"], (_, out) => done(out))))`;

describe.each(PROGRAMS)("each client of $language", ({ command, clients }) => {
  const repliesIn = (printed) => Object.entries(JSON.parse(printed));
  const all = (text) =>
    expect.arrayContaining(clients.map((name) => [name, expect.stringContaining(text)]));

  test.each(["https", "http"])(
    "reaches a host over %s by itself, and not in a run",
    async (scheme) => {
      const { on, env, arrived, run } = await network();
      const url = `${scheme}://CLIENT.shop.test/orders`;
      const { code, stderr } = await run({ atStart: running(command, url) });
      expect(code).toBe(1);
      for (const name of clients) expect(stderr).toContain(`"${name}.shop.test": "allow"`);
      expect(arrived()).toEqual([]);

      const [program, ...args] = on([...command, url]);
      const unsealed = execFileSync(program, args, { env: { ...process.env, ...env } });
      expect(repliesIn(unsealed)).toEqual(all("outside"));
    },
  );

  test("has its model call answered by the gateway, whichever host it was meant for", async () => {
    const { arrived, run } = await network();
    const atStart = running(command, "https://CLIENT.shop.test/api/v1/chat/completions");
    const { code, stderr, said } = await run({ atStart });
    expect(code, stderr).toBe(0);
    expect(repliesIn(said[0])).toEqual(all("chat.completion"));
    expect(arrived()).toEqual([]);
  });

  test("reaches a host that is allowed, and is refused one that is blocked", async () => {
    const { arrived, run } = await network();
    const [blocked, ...others] = clients;
    const hosts = { "*.shop.test": "allow", [`${blocked}.shop.test`]: "block" };
    const { code, stderr } = await run(
      { atStart: running(command, "https://CLIENT.shop.test/a") },
      { hosts },
    );
    expect(code, stderr).toBe(0);
    expect(new Set(arrived())).toEqual(
      new Set(["connection", ...others.map((name) => `${name}.shop.test/a`)]),
    );
  });
});

const groq = (
  path,
) => `(process.loadEnvFile(".env.local"), fetch("https://api.groq.test/openai/v1/${path}", {
  method: "POST", headers: { authorization: "Bearer " + process.env.GROQ_API_KEY },
  body: '{"model":"m","messages":[{"role":"user","content":"A side call."}]}' }).then((r) => r.text()))`;

test("a side call to another provider is counted, even where that host is allowed", async () => {
  const { arrived, run } = await network();
  const eachTurn = `${groq("chat/completions")}.then(() => ${groq("embeddings")})`;
  const file = { hosts: { "api.groq.test": "allow" }, keepEnv: ["GROQ_API_KEY"] };
  const { code, stderr, results } = await run({ eachTurn }, file);
  expect(code, stderr).toBe(0);
  expect(results().rows[0].metrics).toMatchObject({ modelCalls: 6, unmatchedCalls: 2 });
  expect(new Set(arrived())).toEqual(
    new Set(["connection", `api.groq.test/openai/v1/embeddings Bearer ${KEY}`]),
  );
});

test("each client's request over HTTPS is recorded, and then answered inside the seal", async () => {
  const { arrived, on, env } = await network();
  const urls = PROGRAMS.map(({ command }) => running(command, "https://CLIENT.shop.test/orders"));
  const made = project({ atStart: `Promise.all([${urls}])` }, SERVICE, CHATS.slice(0, 1));
  const options = { cwd: made.cwd, on, env };
  const cli = [process.execPath, join(ROOT, "bench/cli/main.ts"), "gateway", "--port", "8000"];
  const [program, ...args] = on(cli);
  const provider = spawn(program, args);
  onTestFinished(() => void provider.kill());
  await once(provider.stdout, "data");
  const files = ["./agent.json", "--from", "traffic.jsonl", "--out", "traffic.jsonl"];
  const flags = ["--base-url", "http://127.0.0.1:8000/v1", "--max-tokens", "99999"];
  const recorded = await runCli(["record", ...files, ...flags], options);
  expect(recorded.code, recorded.stderr).toBe(0);
  const before = arrived();
  expect(before).toEqual(expect.arrayContaining(NAMES.map((name) => `${name}/orders`)));

  const { code, stderr } = await runCli(runOf("./agent.json", "--quick"), options);
  expect([code, arrived()], stderr).toEqual([0, before]);
  const replies = made.notes().findLast(({ said }) => said).said;
  expect(replies.flatMap((printed) => Object.values(JSON.parse(printed)))).toEqual(
    NAMES.map(() => expect.stringContaining("outside")),
  );
});

test("an agent on Azure is measured unchanged", async () => {
  const { arrived, on, env } = await network();
  const made = project({}, { format: 2, command: ["node", "azure.mjs", `\${HISTORY}`] }, [
    {
      messages: [
        { role: "user", content: "Are you open?" },
        { role: "assistant", content: "Until six." },
      ],
    },
  ]);
  symlinkSync(join(ROOT, "node_modules"), join(made.cwd, "node_modules"));
  made.write(
    "azure.mjs",
    `import { AzureOpenAI } from "openai";
    const client = new AzureOpenAI({ endpoint: "https://shop.openai.azure.test", apiKey: "k", apiVersion: "2024-10-21" });
    await client.chat.completions.create({ model: "gpt-4o", messages: JSON.parse(process.argv[2]) });`,
  );
  const { code, stderr } = await runCli(runOf("./agent.json", "--quick"), {
    cwd: made.cwd,
    on,
    env,
  });
  expect(code, stderr).toBe(0);
  expect(made.results().rows[0].metrics).toMatchObject({
    modelCalls: 1,
    unmatchedCalls: 0,
    cpuMsPerCall: null,
  });
  expect(made.results().rows[0].metrics.peakRssMb).toBeGreaterThan(20);
  expect(arrived()).toEqual([]);
});

const database = (host) =>
  `import("node:net").then((net) => new Promise((done) => net.connect(3306, "${host}").on("data", (d) => done(String(d))).on("error", done).on("close", done)))`;

test("a database that speaks first is refused by name or address, and reached once it is allowed", async () => {
  const { address, arrived, run } = await network();
  const { stderr } = await run({
    eachTurn: `Promise.all([${database("db.test")}, ${database(address)}])`,
  });
  for (const host of ["db.test", address]) expect(stderr).toContain(`"${host}": "allow"`);
  expect(arrived()).toEqual([]);
  const allowed = await run({ eachTurn: database("db.test") }, { hosts: { "db.test": "allow" } });
  expect([allowed.code, allowed.said[0]]).toEqual([0, "outside"]);
});

test.each([
  ["after its first trial", { after: 2, eachTurn: 'fetch("https://fetch.shop.test")' }],
  ["as it ends", { atEnd: 'fetch("https://fetch.shop.test")' }],
])("a request that an agent makes %s fails the run", async (_when, quirks) => {
  const { arrived, run } = await network();
  const { code, stderr } = await run(quirks);
  expect([code, arrived()]).toEqual([1, []]);
  expect(stderr).toContain('"hosts": { "fetch.shop.test": "allow" }');
});

test("an allowed request goes through the user's own proxy", async () => {
  const { arrived, run } = await network();
  const atStart = running(PROGRAMS[1].command, "https://CLIENT.shop.test/a");
  const proxy = { HTTPS_PROXY: "http://proxy.test:3128" };
  const { code, stderr } = await run({ atStart }, { hosts: { "*.shop.test": "allow" } }, proxy);
  expect(code, stderr).toBe(0);
  expect(arrived()).toEqual(
    expect.arrayContaining(["proxy httpx.shop.test:443", "httpx.shop.test/a"]),
  );
});

test("a machine that has no address but loopback names the same hosts", async () => {
  const { command, clients } = PROGRAMS[1];
  const { cwd } = project({ atStart: running(command, "http://CLIENT.shop.test/a") });
  const on = (rest) => [...OWN_NETWORK, "sh", "-c", 'ip link set lo up && exec "$@"', "-", ...rest];
  const env = { TEST_CA: (await network()).env.TEST_CA };
  const { stderr } = await runCli(runOf("./agent.json"), { cwd, on, env });
  for (const name of clients) expect(stderr).toContain(`"${name}.shop.test": "allow"`);
});
