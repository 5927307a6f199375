// Changes that teams make, for copies of the example agents.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { NOTHING, type Plant, replacing } from "./plants.ts";

export interface Change {
  /** What the base commit has beside the example. */
  readonly base?: Plant;
  readonly plant: Plant;
  /** A count decides it, so one run tells all. */
  readonly isCount?: boolean;
}

export interface Example {
  readonly folder: string;
  readonly changes: Readonly<Record<string, Change>>;
  busyFor(msPerCall: number): Plant;
}

const SERVER = "langchain/server.ts";
const GRAPH = "langgraph-python/server.py";
const SHOP = "python-shop/bookshop.py";

const shorterPrompt: Plant = (root) => {
  const policy = readFileSync(join(root, "policy.md"), "utf8");
  writeFileSync(join(root, "policy.md"), policy.slice(0, policy.length * 0.63));
};
/** The shorter prompt is then still long enough for the cache. */
const longPrompt: Plant = (root) =>
  writeFileSync(join(root, "policy.md"), readFileSync(join(root, "policy.md"), "utf8").repeat(4));

const SHARED = {
  nothing: { plant: NOTHING },
  "a system prompt that is 37% shorter": { base: longPrompt, plant: shorterPrompt },
};

const TITLE_CALL = `await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST",
  body: '{"model":"gpt-4o-mini","messages":[{"role":"user","content":"Name a colour."}]}' }).then((r) => r.text());`;
const WAITS = "await new Promise((done) => setTimeout(done, 150))";

export const NODE: Example = {
  folder: "langchain",
  busyFor: (ms) =>
    beforeEachFetch(`for (const end = performance.now() + ${ms}; performance.now() < end; );`),
  changes: {
    ...SHARED,
    "a needless call is removed": {
      base: replacing(SERVER, "const stream =", `${TITLE_CALL} const stream =`),
      plant: replacing(SERVER, TITLE_CALL, ""),
    },
    "a global lock": {
      plant: replacing(
        SERVER,
        "response) => {",
        `response) => {
        const [before, own] = [globalThis.lock, Promise.withResolvers()];
        globalThis.lock = own.promise; response.on("close", own.resolve); await before;`,
      ),
    },
    "a tool blocks": {
      base: replacing(SERVER, "({ order }) => JSON", `async ({ order }) => (${WAITS}, "") + JSON`),
      plant: replacing(
        SERVER,
        WAITS,
        "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150)",
      ),
    },
    "streaming is off": {
      plant: replacing(
        SERVER,
        '"openai:gpt-5"',
        'new (await import("@langchain/openai")).ChatOpenAI({ model: "gpt-5", useResponsesApi: true, disableStreaming: true })',
      ),
    },
    "1 MB is kept for each call": {
      plant: beforeEachFetch("(globalThis.kept ??= []).push(Buffer.alloc(1e6));"),
    },
    "a dearer model": { isCount: true, plant: replacing(SERVER, "gpt-5", "gpt-5.2") },
    "no answer": { isCount: true, plant: replacing(SERVER, 'type === "ai" && text', "false") },
    "a tool gives an error": {
      isCount: true,
      plant: replacing(
        SERVER,
        "({ order }) => JSON",
        '({ order }) => JSON.parse("No route.") + JSON',
      ),
    },
    "a tool is renamed": {
      isCount: true,
      plant: replacing(SERVER, '"get_order"', '"fetch_order"'),
    },
  },
};

const CALL = '    return {"messages"';
const TURN = "    state = await graph";
const NEEDLESS = '    await model.bound.ainvoke("Name a colour.")\n';

const STREAMS = `@app.post("/chat")
async def stream(chat: Chat):
    config = {"configurable": {"thread_id": chat.thread_id}}
    parts = graph.astream({"messages": [chat.message]}, config, stream_mode="messages")
    lines = (part.text async for part, _ in parts if part.type != "tool" and part.text)
    return __import__("fastapi").responses.StreamingResponse(lines)
@app.post("/whole")`;

export const PYTHON: Example = {
  folder: "langgraph-python",
  busyFor: (ms) =>
    replacing(
      GRAPH,
      CALL,
      `    import time; end = time.perf_counter() + ${ms / 1000}\n    while time.perf_counter() < end: pass\n${CALL}`,
    ),
  changes: {
    ...SHARED,
    "a needless call is removed": {
      base: replacing(GRAPH, TURN, NEEDLESS + TURN),
      plant: replacing(GRAPH, NEEDLESS, ""),
    },
    "a global lock": {
      plant: replacing(
        GRAPH,
        TURN,
        `    async with globals().setdefault("lock", __import__("asyncio").Lock()): ${TURN.trim()}`,
      ),
    },
    "streaming is off": {
      base: replacing(GRAPH, '@app.post("/chat")', STREAMS),
      plant: replacing(GRAPH, "model=MODEL", "model=MODEL, disable_streaming=True"),
    },
    "a tool blocks": {
      base: replacing(
        SHOP,
        '    return {"order"',
        '    await __import__("asyncio").sleep(0.15)\n    return {"order"',
      ),
      plant: replacing(SHOP, 'await __import__("asyncio")', '__import__("time")'),
    },
    "1 MB is kept for each call": {
      plant: replacing(
        GRAPH,
        CALL,
        `    globals().setdefault("kept", []).append(b"x" * 10**6)\n${CALL}`,
      ),
    },
    "a dearer model": { isCount: true, plant: replacing(SHOP, "gpt-4.1", "gpt-4o") },
    "no answer": { isCount: true, plant: replacing(GRAPH, 'state["messages"][-1].text', '""') },
    "a tool gives an error": {
      isCount: true,
      plant: replacing(
        SHOP,
        '    return {"order"',
        '    raise OSError("No route.")\n    return {"order"',
      ),
    },
    "a tool is renamed": {
      isCount: true,
      plant: replacing(SHOP, "TOOLS: list", 'get_order.__name__ = "fetch_order"\nTOOLS: list'),
    },
  },
};

/** Middleware would have a cost of its own, which would add to that of the plant. */
function beforeEachFetch(statement: string): Plant {
  return replacing(
    SERVER,
    "const systemPrompt =",
    `const unplanted = fetch;
globalThis.fetch = async (...args) => { ${statement} return unplanted(...args); };
const systemPrompt =`,
  );
}
