// What the server hands to a backend, and what it gets back.

import type { ServerResponse } from "node:http";
import type { Usage } from "../../shared/agent/usage.ts";
import type { Prompt } from "./prompt.ts";
import type { Protocol } from "./protocols/protocol.ts";
import type { ChatRequest } from "./request.ts";
import type { Tokenizer } from "./tokenizer.ts";

/** A request, known by its conversation, its call number and its attempt. */
export interface Call {
  readonly conversation: string;
  readonly number: number;
  readonly attempt: number;
  readonly body: Buffer;
  readonly protocol: Protocol;
  readonly request: ChatRequest;
  readonly showsReasoning: boolean;
  readonly prompt: Prompt;
  readonly tokenizer: Tokenizer;
  readonly receivedAt: number;
}

export interface Served {
  readonly usage: Usage;
  /** The part of `usage.cacheWrite` that was written for an hour, at a higher price. */
  readonly longWriteTokens?: number;
  /** How long after its planned time the reply left. Absent where no time was planned. */
  readonly latenessMs?: number;
  /** How long the reply was planned to take. */
  readonly plannedMs?: number;
  /** A recording of conversations was played, and the call had no place in it. */
  readonly unmatched?: boolean;
}

/** What answers behind the gateway. It may throw a `Refusal` before it starts to respond. */
export type Backend = (call: Call, response: ServerResponse) => Promise<Served>;
