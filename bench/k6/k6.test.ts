// The exported script on real k6: two k6 processes, two services and two gateways, on test hosts.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { ROOT, runCli, tempFolder } from "../../testing/cli.ts";
import { hasNamespaces, startHosts } from "../../testing/hosts.ts";
import { json, startUpstream } from "../../testing/upstream.ts";
import { freePort } from "../core/port.ts";

const EXAMPLE = join(ROOT, "examples/agents/langchain");
const AGENT = join(EXAMPLE, "agent.json");
const BOOKSHOP = join(ROOT, "examples/bookshop.jsonl");
const TOKEN = "0123456789abcdef-test-token";
const K6_RUN = ["k6", "run", "--no-usage-report", "--quiet", "--address", "127.0.0.1:0"];

const hasK6 =
  spawnSync("k6", ["version"], { env: { ...process.env, K6_NO_USAGE_REPORT: "true" } }).status ===
  0;
const NO_K6 = "k6 is not on the PATH. conda-forge has it.";
if (!hasK6) process.stderr.write(`Skipped: ${NO_K6}\n`);
else if (!hasNamespaces())
  process.stderr.write("k6 is tested on loopback, for lack of namespaces.\n");
beforeEach(({ skip }) => skip(!hasK6, NO_K6));

function start([program, ...args], { cwd, env } = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const ended = Promise.all([once(child, "close"), text(child.stderr)]);
  return { child, ended: ended.then(([[code], stderr]) => ({ code, stderr })) };
}

async function exported(agent, recording, flags = []) {
  const cwd = tempFolder();
  const args = ["export", "k6", agent, "--recording", recording, "--out", "k6", ...flags];
  const { code, stdout, stderr } = await runCli(args, { cwd });
  expect(code, stderr).toBe(0);
  return { cwd, stdout };
}

/** A gateway and the example service that calls it, each on its host. */
async function replica(cwd, number, [gatewayHost, serviceHost]) {
  const flags = ["--host", gatewayHost.address, "--recording", BOOKSHOP, "--profile", "fast"];
  const cli = [process.execPath, join(ROOT, "bench/cli/main.ts"), "gateway", ...flags];
  const gateway = start(gatewayHost.on([...cli, "--out", `gateway-${number}`]), {
    cwd,
    env: { LOOP_BENCH_GATEWAY_TOKEN: TOKEN },
  });
  const baseUrl = String((await once(gateway.child.stdout, "data"))[0]).trim();
  const [HOST, PORT] = [serviceHost.address, String(await freePort())];
  start(serviceHost.on([process.execPath, "server.ts"]), {
    cwd: EXAMPLE,
    env: { HOST, PORT, OPENAI_BASE_URL: baseUrl, OPENAI_API_KEY: TOKEN },
  });
  const probe = serviceHost.on(["bash", "-c", `: </dev/tcp/${HOST}/${PORT}`]);
  await expect
    .poll(async () => (await start(probe).ended).code, { timeout: 60_000, interval: 300 })
    .toBe(0);
  return { gateway, url: `http://${HOST}:${PORT}` };
}

async function startTest({ iterations, timeoutSec = 60, thinkSec = 0 }) {
  const { cwd } = await exported(AGENT, BOOKSHOP, ["--think-time", String(thinkSec)]);
  const hosts = await startHosts(6);
  const replicas = await Promise.all(
    [1, 2].map((number) => replica(cwd, number, hosts.splice(0, 2))),
  );
  const k6 = ["0:1/2", "1/2:1"].map((segment, at) => {
    const flags = [
      ["-e", `BASE_URL=${replicas.map(({ url }) => url)}`, "-e", `TURN_TIMEOUT_SEC=${timeoutSec}`],
      ["--vus", "4", "--iterations", String(iterations), "--out", `json=k6-${at + 1}.json`],
      ["--execution-segment", segment, "--execution-segment-sequence", "0,1/2,1"],
    ];
    return start(hosts[at].on([...K6_RUN, ...flags.flat(), "k6/script.js"]), { cwd }).ended;
  });
  async function finish() {
    const ended = await Promise.all(k6);
    for (const { gateway } of replicas) gateway.child.kill("SIGINT");
    await Promise.all(replicas.map(({ gateway }) => gateway.ended));
    return ended;
  }
  const merge = (...files) => runCli(["merge", ...files, "--out", "merged"], { cwd });
  const stored = (folder) => JSON.parse(readFileSync(join(cwd, folder, "workload.json"), "utf8"));
  return { cwd, replicas, finish, merge, stored };
}

const OUTPUTS = ["k6-1.json", "k6-2.json"];
const LEDGERS = ["gateway-1/ledger.json", "gateway-2/ledger.json"];

test("two segments on two gateways give the calls and input tokens of a run on one machine", async () => {
  // The users' pauses make the two k6 processes overlap, even if one starts a second late.
  const { cwd, finish, merge, stored } = await startTest({ iterations: 8, thinkSec: 2 });
  for (const { code, stderr } of await finish()) expect(code, stderr).toBe(0);
  const merged = await merge(...OUTPUTS, ...LEDGERS);
  expect(merged.code, merged.stderr).toBe(0);

  const size = [
    "--quick",
    "--no-warm-up",
    "--rounds",
    "1",
    "--concurrency",
    "1",
    "--profile",
    "instant",
  ];
  const alone = await runCli(["run", "--loops", AGENT, "--recording", BOOKSHOP, ...size], { cwd });
  expect(alone.code, alone.stderr).toBe(0);
  const { runs, turns, modelCalls, inputTokens, outputTokens } = stored("scratch").rows[0].metrics;
  expect(stored("merged").rows).toMatchObject([
    {
      loop: "support",
      params: { concurrency: 4, profile: "fast", workload: "bookshop.jsonl" },
      metrics: { runs, turns, modelCalls, inputTokens, outputTokens, failures: 0 },
    },
  ]);
  expect(stored("merged").recording.credit).toContain("Model-written");
  expect(readFileSync(join(cwd, "merged/REPORT.md"), "utf8")).toContain(
    "2 runs of k6 and 2 gateways",
  );

  for (const [max, code] of [
    [inputTokens, 0],
    [inputTokens - 1, 1],
  ]) {
    const budgets = [{ suite: "workload", loop: AGENT, metric: "inputTokens", max }];
    writeFileSync(join(cwd, "budgets.json"), JSON.stringify({ format: 1, budgets }));
    const checked = await runCli(["check", "--results", "merged", "--budgets", "budgets.json"], {
      cwd,
    });
    expect(checked.code, checked.stdout).toBe(code);
  }

  const ledger = JSON.parse(readFileSync(join(cwd, LEDGERS[1]), "utf8"));
  const hourAgo = { firstAt: ledger.span.firstAt - 3.6e6, lastAt: ledger.span.lastAt - 3.6e6 };
  writeFileSync(join(cwd, "old.json"), JSON.stringify({ ...ledger, span: hourAgo }));
  const mistakes = [
    [[...OUTPUTS, LEDGERS[0], "old.json"], 2, /old.json has no call from the time/],
    [[...OUTPUTS, OUTPUTS[0], ...LEDGERS], 2, /both hold iteration/],
    [[...OUTPUTS, ...LEDGERS, LEDGERS[0]], 2, /same gateway/],
    [[OUTPUTS[0], ...LEDGERS], 1, /hold 50% of the test. A file of k6 is missing/],
    [[...OUTPUTS, LEDGERS[0]], 1, /ledger is missing/],
    [[BOOKSHOP, ...LEDGERS], 2, /bookshop.jsonl cannot be read|format 2/],
  ];
  for (const [files, code, error] of mistakes) {
    expect(await merge(...files)).toMatchObject({ code, stderr: expect.stringMatching(error) });
  }
}, 240_000);

test("a gateway that is killed midway shows as failures", async () => {
  const { cwd, replicas, finish, merge, stored } = await startTest({
    iterations: 12,
    timeoutSec: 4,
  });
  const hasAnswered = (file) =>
    existsSync(join(cwd, file)) &&
    readFileSync(join(cwd, file), "utf8").includes("recorded_answers");
  await expect.poll(() => OUTPUTS.some(hasAnswered), { timeout: 60_000 }).toBe(true);
  replicas[1].gateway.child.kill("SIGKILL");
  const THRESHOLD_BROKEN = 99;
  expect((await finish()).map(({ code }) => code)).toContain(THRESHOLD_BROKEN);

  expect(await merge(...OUTPUTS, LEDGERS[0])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/conversations? failed/),
  });
  const { runs, failures } = stored("merged").rows[0].metrics;
  expect([runs, failures > 0, failures < runs]).toEqual([12, true, true]);
}, 240_000);

test("text stays data, a key stays out of the files, and a budget becomes a threshold", async () => {
  const folder = tempFolder();
  const said = `\`\${SERVICE_KEY}\` $& "</script>" \u2028 \\ 你好`;
  const messages = [said, "Yes.", "And then?", "No."].map((content, at) => ({
    role: at % 2 ? "assistant" : "user",
    content,
  }));
  const request = {
    url: `http://127.0.0.1:\${PORT}/chat?q=\${MESSAGE}`,
    headers: { Authorization: `Bearer \${SERVICE_KEY}` },
    body: { messages: [`\${HISTORY}`, { role: "user", content: `\${MESSAGE}` }] },
  };
  const budget = { suite: "workload", loop: "./agent.json" };
  const budgets = [
    { ...budget, metric: "turnP95Ms", max: 20 },
    { ...budget, metric: "inputTokens", max: 1 },
  ];
  const write = (name, data) => writeFileSync(join(folder, name), JSON.stringify(data));
  write("log.json", [{ messages }]);
  write("agent.json", { format: 1, start: "none", request });
  write("budgets.json", { format: 1, budgets });
  await runCli(["import", "log.json", "--out", "r.jsonl"], { cwd: folder });
  const [agent, recording, file] = ["agent.json", "r.jsonl", "budgets.json"].map((name) =>
    join(folder, name),
  );
  const { cwd, stdout } = await exported(agent, recording, [
    "--budgets",
    file,
    "--concurrency",
    "1",
  ]);
  expect(stdout).toMatch(/turn_duration p\(95\)<=20.*inputTokens: k6 cannot see/s);

  const { origin, requests } = await startUpstream((response) =>
    setTimeout(json({}), 50, response),
  );
  const run = (...flags) =>
    start([...K6_RUN, "-e", `BASE_URL=${origin}`, ...flags, "k6/script.js"], { cwd }).ended;
  expect((await run()).stderr).toContain("Add -e SERVICE_KEY=VALUE");
  const { code, stderr } = await run("-e", "SERVICE_KEY=sk-private", "--out", "json=k6.json");
  expect([code, stderr]).toEqual([99, expect.stringContaining("turn_duration")]);

  const [first, second] = requests;
  expect(first.headers.authorization).toBe("Bearer sk-private");
  expect(new URL(first.url, origin).searchParams.get("q")).toBe(said);
  expect(JSON.parse(second.body).messages.map(({ content }) => content)).toEqual([
    said,
    "Yes.",
    "And then?",
  ]);
  expect(readFileSync(join(cwd, "k6.json"), "utf8")).not.toMatch(/sk-private|And%20then/);

  const broken = await startUpstream((response) => response.write("{", () => response.destroy()));
  const failing = await startUpstream((response) => response.writeHead(503).end());
  const stopped = `http://127.0.0.1:${await freePort()}`;
  for (const [url, cause] of [
    [stopped, "connection refused"],
    [broken.origin, "unexpected EOF"],
    [failing.origin, "status 503"],
  ]) {
    const flags = [
      "-e",
      `BASE_URL=${url}`,
      "-e",
      "SERVICE_KEY=sk-private",
      "--out",
      "json=k6.json",
    ];
    const { code, stderr } = await run(...flags);
    expect([code, stderr]).toEqual([99, expect.stringContaining(`failed: ${cause}`)]);
    expect(stderr + readFileSync(join(cwd, "k6.json"), "utf8")).not.toMatch(/sk-private|q=/);
  }
});

test("the script opens a session, and keeps its id, its cookie and the shape of the history", async () => {
  const path = join(tempFolder(), "agent.json");
  const url = `http://127.0.0.1:\${PORT}`;
  const file = {
    format: 2,
    start: "none",
    open: { url: `${url}/threads`, capture: { THREAD: "thread.id" } },
    request: { url: `${url}/threads/\${THREAD}`, body: `\${HISTORY}` },
    history: { by: `\${ROLE}`, parts: [`\${TEXT}`] },
  };
  writeFileSync(path, JSON.stringify(file));
  const { cwd } = await exported(path, BOOKSHOP);
  const { origin, requests } = await startUpstream((response) =>
    json({ thread: { id: 7 } })(response.setHeader("set-cookie", "user=ann; Path=/")),
  );
  const flags = ["-e", `BASE_URL=${origin}`, "--vus", "1", "--iterations", "1", "k6/script.js"];
  expect(await start([...K6_RUN, ...flags], { cwd }).ended).toMatchObject({ code: 0 });
  const [, turn] = requests;
  expect([turn.url, turn.headers.cookie]).toEqual(["/threads/7", "user=ann"]);
  expect(JSON.parse(turn.body)).toEqual([{ by: "user", parts: [expect.any(String)] }]);
});
