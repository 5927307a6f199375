import type { Tool } from "../../shared/agent/tools.ts";
import { InputError } from "../../shared/input-error.ts";
import { loadCorpus } from "../../shared/tools/corpus.ts";
import { evidenceSearch } from "../../shared/tools/search.ts";
import { Failure } from "../core/failure.ts";
import type { Settings } from "../core/settings.ts";
import type { Task } from "./trace/tasks.ts";

export interface ToolFlags {
  readonly corpus?: string;
  readonly mcp?: string;
  readonly mcpAllow?: string[];
}

export interface Toolbox {
  readonly tools: readonly Tool[];
  close(): Promise<void>;
}

/** In `ask`, an MCP server's tools stand beside the local search. In a debate, they replace it. */
export async function openTools(
  { corpus, mcp: target, mcpAllow: allow }: ToolFlags,
  { task, settings, signal }: { task: Task; settings: Settings; signal?: AbortSignal },
): Promise<Toolbox> {
  if (target === undefined) {
    if (allow) throw new InputError("--mcp-allow chooses among a server's tools. Add --mcp.");
    return { tools: [evidenceSearch(loadCorpus(corpus))], close: async () => {} };
  }
  if (task.kind === "debate" && corpus) {
    throw new InputError("a debate searches in one place. Leave out --corpus or --mcp.");
  }
  const local = task.kind === "ask" ? [evidenceSearch(loadCorpus(corpus))] : [];
  const { asEvidenceSearch, connectMcp, McpFailure } = await import(
    "../../shared/tools/mcp/index.ts"
  );
  const reservedNames = local.map(({ name }) => name);
  const server = await connectMcp({ target, allow, env: settings, reservedNames, signal }).catch(
    (error) => {
      if (signal?.aborted) throw new Failure("interrupted while connecting to the MCP server.");
      throw error instanceof McpFailure ? new Failure(error.message) : error;
    },
  );
  try {
    const tools =
      task.kind === "ask" ? [...local, ...server.tools] : [asEvidenceSearch(server.tools)];
    return { tools, close: () => server.close() };
  } catch (error) {
    await server.close();
    throw error;
  }
}
