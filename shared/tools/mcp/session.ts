import type { CallToolResult, Tool as ToolDefinition } from "@modelcontextprotocol/client";
import type { ToolArguments } from "../../agent/tools.ts";
import { McpFailure, refusesSession } from "./failure.ts";
import { type Link, openLink, unlessAborted } from "./link.ts";
import type { Target } from "./target.ts";

/** The longest that a timer can wait. A call is timed by its caller, not by the SDK's 60 s. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** Calls tools on a server, and opens a new link when the server has forgotten the old one. */
export class Session {
  readonly #target: Target;
  readonly #closed = new AbortController();
  /** Every open link, with the number of calls that wait on it. */
  readonly #calls = new Map<Link, number>();
  #link: Link;
  #renewal: Promise<Link> | undefined;

  constructor(target: Target, link: Link) {
    this.#target = target;
    this.#link = link;
    this.#calls.set(link, 0);
  }

  /** Rejects with McpFailure or the signal's reason. */
  async call(
    toolDefinition: ToolDefinition,
    args: ToolArguments,
    signal: AbortSignal,
  ): Promise<CallToolResult> {
    const params = { name: toolDefinition.name, arguments: args };
    let link = this.#link;
    for (let renewed = false; ; renewed = true) {
      this.#closed.signal.throwIfAborted();
      this.#count(link, +1);
      try {
        return await link.client.callTool(params, {
          toolDefinition,
          signal,
          timeout: NO_TIMEOUT_MS,
        });
      } catch (error) {
        signal.throwIfAborted();
        this.#closed.signal.throwIfAborted();
        // Only a call that surely did not run is sent again.
        if (renewed || !link.hasSession || !refusesSession(error)) throw link.explain(error);
      } finally {
        this.#count(link, -1);
      }
      link = await unlessAborted(this.#successorOf(link), signal);
    }
  }

  async close(): Promise<void> {
    this.#closed.abort(new McpFailure("the MCP connection is closed. Connect again."));
    await this.#renewal?.catch(() => {});
    await Promise.all([...this.#calls.keys()].map((link) => link.close()));
  }

  /** Calls that find the same session expired share one new handshake. */
  async #successorOf(expired: Link): Promise<Link> {
    if (expired !== this.#link) return this.#link;
    this.#renewal ??= openLink(this.#target, { signal: this.#closed.signal })
      .then((link) => {
        this.#link = link;
        this.#calls.set(link, 0);
        this.#count(expired, 0);
        return link;
      })
      .finally(() => {
        this.#renewal = undefined;
      });
    return this.#renewal;
  }

  /** A replaced link stays open for its last call, whose result may still be on its way. */
  #count(link: Link, change: number): void {
    const calls = (this.#calls.get(link) ?? 0) + change;
    this.#calls.set(link, calls);
    if (calls === 0 && link !== this.#link) void link.close().then(() => this.#calls.delete(link));
  }
}
