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
}

const BY_NAME = {
  pi: { folder: "pi", module: "index", package: "@earendil-works/pi-agent-core" },
  "openai-agents": { folder: "openai-agents", module: "index", package: "@openai/agents" },
  strands: { folder: "strands", module: "index", package: "@strands-agents/sdk" },
  deepagents: { folder: "deepagents", module: "index", package: "deepagents" },
  "ai-sdk": { folder: "ai-sdk", module: "index", package: "ai" },
} satisfies Record<string, Peer>;

export type PeerName = keyof typeof BY_NAME;

export const PEERS: Readonly<Record<PeerName, Peer>> = BY_NAME;

export const PEER_NAMES = Object.keys(PEERS) as PeerName[];
