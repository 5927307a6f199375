import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "../../../../testing/cli.ts";
import type { Results, Row } from "../../../core/results.ts";
import { terminalTable } from "../../../core/table.ts";
import { PromptReader } from "../../../gateway/prompt.ts";
import type { ChatRequest } from "../../../gateway/request.ts";
import { loopNamed } from "../../../registry.ts";
import { isInstalled } from "../../../runner/contestants/peers.ts";
import { SIMULATED } from "../../../runner/model-source.ts";
import { describeSetting } from "../../../runner/provenance.ts";
import { footprintOf } from "./footprint.ts";
import { peersSuite, runPeers } from "./index.ts";
import { tokensBySource } from "./prompts.ts";
import { SOURCE_NAMES, surplusOf } from "./sources.ts";
import { footprintTable, headlineTable, overheadTable, rowsOf } from "./tables.ts";

function timed(loop: string, cpu: readonly number[], failures = 0): Row {
  const rounds = cpu.map((cpuMsPerCall) => ({ metrics: { cpuMsPerCall }, samplesMs: [] }));
  return { loop, params: { suite: "overhead", stream: true }, metrics: { failures }, rounds };
}

test("a peer is also set against our loop on the SDK, and no fatal fault is scored", () => {
  const fault = (loop, recovered, more = {}, modelCalls = 4) => ({
    loop,
    params: { suite: "faults", stream: true, ...more },
    metrics: { recovered, modelCalls, extraCalls: 0 },
  });
  const rows = [
    timed("handwritten", [1, 1]),
    timed("handwritten-sdk", [4, 4]),
    timed("pi", [8, 8]),
    ...[
      fault("pi", 1),
      fault("pi", 0, { timerMs: 1 }),
      fault("pi", 0, { fault: "http-401" }),
      fault("strands", 1, {}, 5),
    ],
  ];
  expect(terminalTable(overheadTable({ rows } as Results))).toMatch(/pi .* 8\.00×.* 2\.00×/);
  const table = terminalTable(headlineTable({ rows } as Results));
  expect(table).toMatch(/^pi .* 1\/2 .*\nstrands .* not comparable/m);
  expect(table).not.toContain("sdk");
});

test("a surplus is traced to the part of the request that holds it", () => {
  const tool = (name: string, parameters = {}): object => ({ function: { name, parameters } });
  const read = (extra: Record<string, string>): ReturnType<typeof tokensBySource> => {
    const request = {
      model: "m",
      tools: [
        tool("given", { title: extra.ToolSchemas ?? "" }),
        ...(extra.ExtraTools ? [tool("own")] : []),
      ],
      messages: [
        { role: "system", content: `Be brief.${extra.System ?? ""}` },
        { role: "user", content: `Go.${extra.MessageText ?? ""}` },
        {
          role: "tool",
          tool_call_id: `a${extra.MessageFields ?? ""}`,
          content: `7${extra.ToolResults ?? ""}`,
        },
      ],
    };
    const prompt = new PromptReader().read(request as ChatRequest);
    const tokens = tokensBySource([prompt], new Set(["given"]));
    expect(surplusOf(tokens, tokens).inputTokens).toBe(prompt.tokenCount);
    return tokens;
  };
  const base = read({});
  for (const source of SOURCE_NAMES) {
    const own = read({ [source]: " and some more words" });
    expect(SOURCE_NAMES.filter((name) => own[name] !== base[name])).toEqual([source]);
  }
});

test("a footprint holds what was loaded and all that it depends on, and nothing else", () => {
  const folder = tempFolder();
  let bytes = 0;
  const write = (path: string, text: string): string => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
    bytes += text.length;
    return join(folder, path);
  };
  const install = (name: string, fields = {}, under = ""): string =>
    write(
      `${under}node_modules/${name}/package.json`,
      JSON.stringify({ name, version: "1", ...fields }),
    );
  const entry = write("loop.ts", "// A comment.\nimport 'a';\n\nexport {};\n");
  install("optional-peer");
  install("unused");
  bytes = 0;
  const loaded = install("@scope/a", {
    dependencies: { nested: "1" },
    optionalDependencies: { absent: "1" },
    peerDependencies: { peer: "1", "optional-peer": "1" },
    peerDependenciesMeta: { "optional-peer": { optional: true } },
  });
  install("nested", {}, "node_modules/@scope/a/");
  install("peer", { dependencies: { "@scope/a": "1" } });

  const copy = write("node_modules/peer/dist/node_modules/copy/index.js", "export {};");
  const imports = new Map([[entry, new Set([loaded, copy, join(ROOT, "shared/input-error.ts")])]]);
  expect(footprintOf(entry, imports)).toEqual({
    packages: 3,
    installedMb: bytes / 1e6,
    ownLines: 2,
    sharedLines: 1,
  });
});

test("a peer that only streams is measured in every part, and outlasts a loop that crashes", async ({
  skip,
}) => {
  const required = process.env.LOOP_BENCH_REQUIRE_PEERS === "1";
  skip(!required && !isInstalled("pi"), "pi is not installed. Run: npm run peers");
  const file = join(tempFolder(), "crashes.ts");
  writeFileSync(
    file,
    `import { createLoop as own } from "${pathToFileURL(join(ROOT, "loops/handwritten/index.ts"))}";
    export const createLoop = (endpoint) => ({
      close: async () => {},
      agent: (spec) => (spec.system.includes("harbour") ? process.exit(3) : own(endpoint).agent(spec)),
    });`,
  );
  const crashes = loopNamed(file);
  const measured = await runPeers({
    source: SIMULATED,
    loops: ["handwritten", "pi", crashes],
    profile: "instant",
    concurrency: [2],
    rounds: 1,
    stream: false,
    quick: true,
    seed: 1,
  });
  const results = { ...measured, provenance: describeSetting() } as Results;

  expect(results.problem).toBe(`overhead: the ${crashes} worker exited with code 3.`);
  expect(results.rows.filter(({ loop }) => loop === crashes)).toEqual([]);
  const ofPi = results.rows.filter(({ loop }) => loop === "pi");
  expect(new Set(ofPi.map(({ params }) => `${params.suite} ${params.stream}`))).toEqual(
    new Set(
      ["overhead", "debate", "surplus", "cache", "faults", "triage", "footprint"].map(
        (p) => `${p} true`,
      ),
    ),
  );
  expect(terminalTable(headlineTable(results))).toMatch(/^pi +[\d.]+ +not supported /m);
  expect(terminalTable(footprintTable(results))).toMatch(
    /pi-agent-core \d+\.\d+\.\d+( +[\d,.]+){5}$/m,
  );
  expect(results.parity).toMatchObject([{ loops: ["handwritten", "pi"], required: false }]);

  const [surplus] = rowsOf(results, { suite: "surplus" }, "pi");
  const [billed] = rowsOf(results, { suite: "cache", cache: "openai" }, "pi");
  expect(surplus?.metrics.inputTokens).toBe(billed?.metrics.inputTokens);
  const reads = (loop: string): unknown =>
    rowsOf(results, { suite: "cache", cache: "explicit" }, loop).map(({ metrics }) =>
      Boolean(metrics.cacheReadTokens),
    );
  expect(["handwritten", "pi", "pi-cache"].map(reads)).toEqual([[false, true], [false], [true]]);
  expect(JSON.stringify(peersSuite.section(results))).not.toMatch(/NaN|undefined/);
}, 300_000);
