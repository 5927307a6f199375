// Tools of an MCP server, as the same `Tool` that local ones are. docs/mcp.md is the manual.
import type { CatalogueOptions } from "./catalogue.ts";
import { discoverTools, type McpConnection } from "./discover.ts";
import { type Environment, resolveTarget } from "./target.ts";

export type { McpConnection } from "./discover.ts";
export { asEvidenceSearch } from "./evidence.ts";
export { McpFailure } from "./failure.ts";

export interface McpOptions extends CatalogueOptions {
  /** The value of --mcp: an http(s) URL, "bailian", "bailian:WebSearch" or "stdio:COMMAND". */
  readonly target: string;
  readonly env: Environment;
  /** Gives up connecting. Once connected, each call has a signal of its own. */
  readonly signal?: AbortSignal;
}

/**
 * Rejects with InputError for bad input, with McpFailure when the server cannot be reached or
 * refuses, and with the signal's reason on abort. After a rejection nothing is left to close.
 */
export async function connectMcp({ target, env, ...options }: McpOptions): Promise<McpConnection> {
  return discoverTools(resolveTarget(target, env), options);
}
