// Loops and workloads by name. Imports are lazy, so that a worker loads only what it measures.
import { extname, join, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { LoopModule } from "../shared/agent/abilities.ts";
import type { CreateLoop } from "../shared/agent/loop.ts";
import { InputError } from "../shared/input-error.ts";
import type { Graphs } from "../shared/patterns/patterns.ts";
import type { Workload } from "../shared/workloads/workload.ts";
import { whereTyped } from "./core/paths.ts";
import {
  isPeer,
  PEER_NAMES,
  PEERS,
  type PeerName,
  peerFolder,
  refuseMissing,
} from "./runner/contestants/peers.ts";

const LOOPS = {
  handwritten: () => import("../loops/handwritten/index.ts"),
  langgraph: () => import("../loops/langgraph/index.ts"),
  "langgraph-stock": () => import("../loops/stock/index.ts"),
  "langgraph-default": () => import("../loops/variants/langgraph-default.ts"),
  "langgraph-stock-limits": async () => (await import("../loops/variants/stock-ladder.ts")).limits,
  "langgraph-stock-summaries": async () =>
    (await import("../loops/variants/stock-ladder.ts")).summaries,
  "langgraph-stock-client": async () => (await import("../loops/variants/stock-ladder.ts")).client,
  "langgraph-checkpoint": () => import("../loops/variants/langgraph-checkpoint.ts"),
  "handwritten-fetch": () => import("../loops/variants/fetch.ts"),
  "handwritten-sdk": () => import("../loops/variants/sdk.ts"),
  "handwritten-chatopenai": () => import("../loops/variants/chatopenai.ts"),
  // It differs from the hand-written loop only in its entry in GRAPHS.
  "handwritten-stategraph": () => import("../loops/handwritten/index.ts"),
  floor: () => import("../loops/variants/floor.ts"),
} satisfies Record<string, () => Promise<LoopModule>>;

/** The other loops of ours speak the Responses API too. A guest declares that as an ability. */
const CHAT_ONLY: readonly LoopName[] = [
  "langgraph-stock-client",
  "handwritten-fetch",
  "handwritten-sdk",
  "handwritten-chatopenai",
  "floor",
];

/** Apart from the loops, so that a worker that runs no graph loads no graph code. */
const GRAPHS: Partial<Record<LoopName, () => Promise<{ graphs: Graphs }>>> = {
  handwritten: () => import("../loops/handwritten/graph-patterns.ts"),
  "handwritten-stategraph": () => import("../loops/langgraph/graph-patterns.ts"),
  langgraph: () => import("../loops/langgraph/graph-patterns.ts"),
};

const WORKLOADS = {
  debate: () => import("../shared/debate/workload.ts"),
  async patterns(loop: LoopName): Promise<{ workload: Workload }> {
    const { patternsOn } = await import("../shared/patterns/workload.ts");
    return { workload: patternsOn(await loadGraphs(loop)) };
  },
} satisfies Record<string, (loop: LoopName) => Promise<{ workload: Workload }>>;

export type BuiltInName = keyof typeof LOOPS;
/** A user's file, by its path from the folder in which the command was typed. */
export type LoopFile = `.${string}`;
/** A user's agent file, likewise. It is named wherever a loop is. */
export type AgentName = `.${string}.json`;
export type LoopName = BuiltInName | PeerName | LoopFile | AgentName;
export type WorkloadName = keyof typeof WORKLOADS;

export const LOOP_NAMES = Object.keys(LOOPS) as BuiltInName[];

/** The loops that can hold a conversation. */
export const AGENT_NAMES = LOOP_NAMES.filter((name) => name !== "floor");

/** The one place that tells what a name stands for. A file's name is its path, which starts with a dot. */
export function kindOf(name: string): "builtIn" | "peer" | "loopFile" | "agent" | undefined {
  if (name.startsWith(".")) return name.endsWith(".json") ? "agent" : "loopFile";
  return Object.hasOwn(LOOPS, name) ? "builtIn" : isPeer(name) ? "peer" : undefined;
}

export function isChatOnly(name: LoopName): boolean {
  return CHAT_ONLY.includes(name);
}

/** Whether the text is the path of a loop file or an agent file. */
export function namesFile(text: string): boolean {
  return /\.([cm]?[jt]s|json)$/.test(text);
}

/** A loop of ours, a peer or a file. Throws an `InputError` for any other text. */
export function loopNamed(given: string): LoopName {
  const text = given.trim();
  if (!namesFile(text)) {
    if (Object.hasOwn(LOOPS, text) || isPeer(text)) return text as LoopName;
    throw new InputError(
      `There is no loop "${text}". Choose from: ${[...LOOP_NAMES, ...PEER_NAMES].join(", ")}, or name a .ts or .js file, or an agent's .json file.`,
    );
  }
  const path = relative(resolve(whereTyped(".")), resolve(whereTyped(text))).replaceAll(sep, "/");
  return path.startsWith("../") ? (path as LoopFile) : `./${path}`;
}

/** What a blind judge must not see. */
export function namesToHide(model: string): string[] {
  return [model, ...AGENT_NAMES];
}

export function refuseFloor(names: readonly LoopName[] = []): void {
  if (!names.includes("floor")) return;
  throw new InputError(
    "floor acts on no reply, so only the overhead suite can run it. Choose another loop, or use run --suite overhead.",
  );
}

export function refuseAgents(names: readonly LoopName[] = []): void {
  const agent = names.find((loop) => kindOf(loop) === "agent");
  if (!agent) return;
  throw new InputError(
    `${agent} is an agent file, which only the workload and load suites can measure. Use run --loops ${agent} --recording FILE.`,
  );
}

export async function loadLoop(name: LoopName, baseUrl?: string): Promise<CreateLoop> {
  refuseFloor([name]);
  return (await loadModule(name, baseUrl)).createLoop;
}

/** Loads any loop, the floor too. A loop file that makes a client as it loads is led to `baseUrl`. */
export async function loadModule(name: LoopName, baseUrl?: string): Promise<LoopModule> {
  const module = await importLoop(name, baseUrl);
  const speaksBoth =
    kindOf(name) === "builtIn" ? !isChatOnly(name) : module.abilities?.includes("responses");
  if (speaksBoth) return module;
  const createLoop: CreateLoop = (endpoint) => {
    if (endpoint.api !== "responses") return module.createLoop(endpoint);
    const remedy =
      kindOf(name) === "loopFile"
        ? 'Add "responses" to its abilities if it does'
        : "Choose handwritten, langgraph or langgraph-stock";
    throw new InputError(`${name} does not speak the Responses API. ${remedy}, or unset LLM_API.`);
  };
  return { ...module, createLoop };
}

async function importLoop(name: LoopName, baseUrl?: string): Promise<LoopModule> {
  refuseAgents([name]);
  dropFrameworkSettings();
  if (kindOf(name) === "builtIn") return LOOPS[name as BuiltInName]();
  if (!isPeer(name)) {
    return (await import("./runner/contestants/loop-file.ts")).loadLoopFile(name, baseUrl);
  }
  refuseMissing([name]);
  const file = PEERS[name].module + extname(import.meta.filename);
  return import(pathToFileURL(join(peerFolder(name), file)).href);
}

export function refuseGraphless(names: readonly LoopName[] = []): void {
  const without = names.find((name) => kindOf(name) === "builtIn" && !GRAPHS[name]);
  if (without) throw noEngine(without);
}

async function loadGraphs(name: LoopName): Promise<Graphs> {
  dropFrameworkSettings();
  const module = await (kindOf(name) === "builtIn" ? GRAPHS[name]?.() : loadModule(name));
  if (module && "graphs" in module) return module.graphs as Graphs;
  throw noEngine(name);
}

/** A workload with graphs takes them from `loop`'s engine. */
export async function loadWorkload(
  name: WorkloadName,
  loop: LoopName = "handwritten",
): Promise<Workload> {
  return (await WORKLOADS[name](loop)).workload;
}

function noEngine(name: LoopName): InputError {
  return new InputError(
    `${name} has no graph engine, so it cannot run the patterns suite. Choose from: ${Object.keys(GRAPHS).join(", ")}.`,
  );
}

function dropFrameworkSettings(): void {
  // These would make the libraries trace to outside hosts, or send another account's headers.
  for (const variable of Object.keys(process.env)) {
    if (/^(LANGSMITH|LANGCHAIN|OPENAI|ANTHROPIC)_|^LC_OUTPUT_VERSION$/.test(variable))
      delete process.env[variable];
  }
}
