/**
 * A scripted model, for the simulator. It reads only the request, so it cannot tell which loop is
 * calling. It answers undefined to a request that is not from its workload.
 */
export type Script = (request: ScriptRequest) => ScriptedReply | undefined;

export interface ScriptRequest {
  readonly system: string;
  /** Without the system message. */
  readonly messages: readonly { role: string; text: string }[];
  readonly tools: readonly { name: string; parameters?: unknown }[];
  /** As the request gave them. */
  readonly toolChoice?: unknown;
  readonly responseFormat?: unknown;
}

export interface ScriptedReply {
  readonly reasoning?: string;
  readonly text?: string;
  readonly calls?: readonly { name: string; args: Record<string, unknown> }[];
}

/** The latest user message, and the tool results that came after it. */
export function currentTurn({ messages }: ScriptRequest): { cue: string; results: string[] } {
  const start = messages.findLastIndex(({ role }) => role === "user");
  const results = messages.slice(start + 1).filter(({ role }) => role === "tool");
  return { cue: messages[start]?.text ?? "", results: results.map(({ text }) => text) };
}
