// Other frameworks. Each folder of loops/peers/ has packages of its own, since theirs conflict.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { Failure } from "../../core/failure.ts";
import { ROOT } from "../../core/paths.ts";

/** The ways in which a peer's rows are not like those of our loops. The report marks its name with each. */
export const DIFFERENCES = {
  fetch: {
    mark: "ᵃ",
    note: "Sends by fetch, and not by the connection pool of the hand-written loop and tuned LangGraph, which costs CPU and memory.",
  },
  streams: { mark: "ᵇ", note: "Always streams, which costs more CPU than a plain reply." },
  lastCall: {
    mark: "ᶜ",
    note: "Keeps only the last tool call of a reply, so it does less of a task, or takes more calls for it.",
  },
  ownTools: { mark: "ᵈ", note: "Adds tools of its own to every request." },
  anthropic: { mark: "ᵉ", note: "Speaks Anthropic's Messages, and not chat completions." },
  dropsHistory: {
    mark: "ᶠ",
    note: "Drops part of the history, which a scripted model does not miss.",
  },
} as const;

export type Difference = keyof typeof DIFFERENCES;

export interface Peer {
  /** The folder is in loops/peers/. Its package.json names what the peer needs. */
  readonly folder: string;
  /** The module in that folder, without its extension. */
  readonly module: string;
  /** The package whose version stands for the peer. */
  readonly package: string;
  /** Set where the row turns on a feature of the framework's own. It says which, for the report. */
  readonly feature?: string;
  /** The row that is the same but for that feature. */
  readonly control?: string;
  readonly unlike?: readonly Difference[];
  /** Set for an earlier release, which the versions suite measures in place of the peers suite. */
  readonly earlier?: true;
}

const BY_NAME = {
  pi: {
    folder: "pi",
    module: "index",
    package: "@earendil-works/pi-agent-core",
    unlike: ["fetch", "streams"],
  },
  "openai-agents": {
    folder: "openai-agents",
    module: "index",
    package: "@openai/agents",
    unlike: ["fetch"],
  },
  strands: {
    folder: "strands",
    module: "index",
    package: "@strands-agents/sdk",
    unlike: ["fetch", "streams", "lastCall"],
  },
  deepagents: {
    folder: "deepagents",
    module: "index",
    package: "deepagents",
    unlike: ["fetch", "ownTools"],
  },
  "ai-sdk": { folder: "ai-sdk", module: "index", package: "ai", unlike: ["fetch"] },
  "pi-cache": {
    folder: "pi",
    module: "cache",
    package: "@earendil-works/pi-agent-core",
    feature: "its own cache breakpoints",
    control: "pi",
    unlike: ["fetch", "streams"],
  },
  "strands-anthropic": {
    folder: "strands-anthropic",
    module: "index",
    package: "@strands-agents/sdk",
    feature: "its Anthropic model, with caching off",
    unlike: ["fetch", "streams", "anthropic"],
  },
  "strands-cache": {
    folder: "strands-anthropic",
    module: "cache",
    package: "@strands-agents/sdk",
    feature: "automatic cache breakpoints, on its Anthropic model",
    control: "strands-anthropic",
    unlike: ["fetch", "streams", "anthropic"],
  },
  "strands-window": {
    folder: "strands",
    module: "window",
    package: "@strands-agents/sdk",
    feature: "its sliding window of 40 messages",
    control: "strands",
    unlike: ["fetch", "streams", "lastCall", "dropsHistory"],
  },
  "strands-cleanup": {
    folder: "strands",
    module: "cleanup",
    package: "@strands-agents/sdk",
    feature: "its clean-up of stale tool results",
    control: "strands",
    unlike: ["fetch", "streams", "lastCall", "ownTools", "dropsHistory"],
  },
  "langgraph-anthropic": {
    folder: "langgraph-anthropic",
    module: "index",
    package: "langchain",
    feature: "ChatAnthropic, with caching off",
    unlike: ["fetch", "anthropic"],
  },
  "langgraph-cache": {
    folder: "langgraph-anthropic",
    module: "cache",
    package: "langchain",
    feature: "its prompt caching middleware, on ChatAnthropic",
    control: "langgraph-anthropic",
    unlike: ["fetch", "anthropic"],
  },
  "deepagents-cache": {
    folder: "langgraph-anthropic",
    module: "deepagents",
    package: "deepagents",
    feature: "its built-in caching, on ChatAnthropic",
    control: "deepagents",
    unlike: ["fetch", "ownTools", "anthropic"],
  },
  "ai-sdk-prune": {
    folder: "ai-sdk",
    module: "prune",
    package: "ai",
    feature: "pruneMessages on old tool calls",
    control: "ai-sdk",
    unlike: ["fetch", "dropsHistory"],
  },
  "langgraph-0.2": {
    folder: "langgraph-0.2",
    module: "index",
    package: "@langchain/langgraph",
    earlier: true,
  },
} satisfies Record<string, Peer>;

export type PeerName = keyof typeof BY_NAME;

export const PEERS: Readonly<Record<PeerName, Peer>> = BY_NAME;

export const PEER_NAMES = Object.keys(PEERS) as PeerName[];

/** Beside the code that runs, which in an installed package is the compiled one. */
export function peerFolder(peer: PeerName): string {
  return join(import.meta.dirname, "../../../loops/peers", PEERS[peer].folder);
}

export function isPeer(loop: string): loop is PeerName {
  return Object.hasOwn(PEERS, loop);
}

/** Looks for the version in the peer's lock file. npm writes its own record last, so a broken install has none. */
export function isInstalled(peer: PeerName): boolean {
  const [wanted, present] = ["package-lock.json", "node_modules/.package-lock.json"].map((file) => {
    const path = join(peerFolder(peer), file);
    if (!existsSync(path)) return undefined;
    const { packages } = JSON.parse(readFileSync(path, "utf8"));
    return packages[`node_modules/${PEERS[peer].package}`]?.version;
  });
  return present !== undefined && present === wanted;
}

export function refuseMissing(loops: readonly string[] = []): void {
  const missing = loops.filter(isPeer).filter((peer) => !isInstalled(peer));
  if (missing.length === 0) return;
  const command = existsSync(join(ROOT, ".git")) ? "npm run peers --" : "npx loop-bench peers";
  const are = missing.length === 1 ? "is" : "are";
  throw new InputError(
    `${missing.join(", ")} ${are} not installed. Run: ${command} ${missing.join(" ")}`,
  );
}

export function install(peer: PeerName): void {
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  const { status } = spawnSync("npm", ["ci", ...flags], {
    cwd: peerFolder(peer),
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
  if (status === 0) return;
  throw new Failure(`npm ci failed in ${peerFolder(peer)}. Run it there to see why.`);
}
