// Other frameworks. Each folder of loops/peers/ has packages of its own, since theirs conflict.

export interface Peer {
  /** In loops/peers/. Its package.json names what the peer needs. */
  readonly folder: string;
  /** The module in that folder, without its extension. */
  readonly module: string;
  /** The package whose version stands for the peer. */
  readonly package: string;
  /** Set where the row turns on a feature of the framework's own. It says which, for the report. */
  readonly feature?: string;
  /** The row that is the same but for that feature. */
  readonly control?: string;
}

const BY_NAME = {
  pi: { folder: "pi", module: "index", package: "@earendil-works/pi-agent-core" },
  "openai-agents": { folder: "openai-agents", module: "index", package: "@openai/agents" },
  strands: { folder: "strands", module: "index", package: "@strands-agents/sdk" },
  deepagents: { folder: "deepagents", module: "index", package: "deepagents" },
  "ai-sdk": { folder: "ai-sdk", module: "index", package: "ai" },
  "pi-cache": {
    folder: "pi",
    module: "cache",
    package: "@earendil-works/pi-agent-core",
    feature: "its own cache breakpoints",
    control: "pi",
  },
  "strands-anthropic": {
    folder: "strands-anthropic",
    module: "index",
    package: "@strands-agents/sdk",
    feature: "its Anthropic model, with caching off",
  },
  "strands-cache": {
    folder: "strands-anthropic",
    module: "cache",
    package: "@strands-agents/sdk",
    feature: "automatic cache breakpoints, on its Anthropic model",
    control: "strands-anthropic",
  },
  "strands-window": {
    folder: "strands",
    module: "window",
    package: "@strands-agents/sdk",
    feature: "its sliding window of 40 messages",
    control: "strands",
  },
  "strands-cleanup": {
    folder: "strands",
    module: "cleanup",
    package: "@strands-agents/sdk",
    feature: "its clean-up of stale tool results",
    control: "strands",
  },
  "langgraph-anthropic": {
    folder: "langgraph-anthropic",
    module: "index",
    package: "langchain",
    feature: "ChatAnthropic, with caching off",
  },
  "langgraph-cache": {
    folder: "langgraph-anthropic",
    module: "cache",
    package: "langchain",
    feature: "its prompt caching middleware, on ChatAnthropic",
    control: "langgraph-anthropic",
  },
  "deepagents-cache": {
    folder: "langgraph-anthropic",
    module: "deepagents",
    package: "deepagents",
    feature: "its built-in caching, on ChatAnthropic",
    control: "deepagents",
  },
  "ai-sdk-prune": {
    folder: "ai-sdk",
    module: "prune",
    package: "ai",
    feature: "pruneMessages on old tool calls",
    control: "ai-sdk",
  },
} satisfies Record<string, Peer>;

export type PeerName = keyof typeof BY_NAME;

export const PEERS: Readonly<Record<PeerName, Peer>> = BY_NAME;

export const PEER_NAMES = Object.keys(PEERS) as PeerName[];
