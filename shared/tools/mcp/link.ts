// One handshake with a server, and the connection that it opens.
import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Tool as ToolDefinition,
} from "@modelcontextprotocol/client";
import { isRecord, parseJson } from "../../text/strings.ts";
import { bodyOf, explain, type McpFailure, ServerTrouble } from "./failure.ts";
import { HttpTransport } from "./http-transport.ts";
import { StdioTransport } from "./stdio-transport.ts";
import type { Target } from "./target.ts";

export interface Link {
  readonly client: Client;
  readonly definitions: readonly ToolDefinition[];
  readonly hasSession: boolean;
  explain(error: unknown): McpFailure;
  close(): Promise<void>;
}

export interface LinkOptions {
  readonly signal?: AbortSignal;
  /** For the handshake and the list of tools together. */
  readonly connectTimeoutMs?: number;
}

const CONNECT_TIMEOUT_MS = 30_000;
/** An older server may leave the newer probe unanswered. */
const PROBE_TIMEOUT_MS = 10_000;
const MAX_LIST_PAGES = 200;

/** The server has refused `initialize` as one of revision 2026-07-28 may. The cause is its error. */
class HandshakeRefused extends Error {}

/** Rejects with McpFailure or the signal's reason, and then leaves nothing open. */
export async function openLink(
  target: Target,
  { signal, connectTimeoutMs = CONNECT_TIMEOUT_MS }: LinkOptions,
): Promise<Link> {
  const deadline = AbortSignal.timeout(connectTimeoutMs);
  const giveUp = signal ? AbortSignal.any([signal, deadline]) : deadline;
  try {
    // The older handshake comes first, because Bailian answers the newer probe with a bare 500.
    return await handshake(target, "legacy", giveUp).catch(async (first) => {
      if (!(first instanceof HandshakeRefused)) throw first;
      return handshake(target, "auto", giveUp).catch((second) => {
        throw failedProbe(second) ? first.cause : second;
      });
    });
  } catch (error) {
    signal?.throwIfAborted();
    if (error !== deadline.reason) throw explain(error, target);
    const what = `did not answer within ${connectTimeoutMs / 1000} s`;
    throw explain(new ServerTrouble(what, "Check that it runs, and speaks MCP."), target);
  }
}

/** Stops waiting when the signal aborts. The work itself goes on. */
export async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const onAbort = (): void => reject(signal.reason);
  if (signal.aborted) onAbort();
  signal.addEventListener("abort", onAbort);
  try {
    return await Promise.race([aborted, work]);
  } finally {
    signal.removeEventListener("abort", onAbort);
  }
}

async function handshake(
  target: Target,
  mode: "legacy" | "auto",
  signal: AbortSignal,
): Promise<Link> {
  signal.throwIfAborted();
  const transport = target.kind === "http" ? new HttpTransport(target) : new StdioTransport(target);
  const client = new Client(
    { name: "loop-bench", version: "1" },
    // The default logger writes to standard output, which is kept for results.
    {
      versionNegotiation: { mode, probe: { timeoutMs: PROBE_TIMEOUT_MS } },
      listMaxPages: MAX_LIST_PAGES,
      logger: {},
    },
  );
  const rootCause = (error: unknown): unknown =>
    transport instanceof StdioTransport ? (transport.trouble ?? error) : error;
  try {
    const listing = client.connect(transport).then(
      () => client.listTools(),
      (cause) => {
        throw mode === "legacy" && mayBeNewer(cause) ? new HandshakeRefused("", { cause }) : cause;
      },
    );
    const { tools } = await unlessAborted(listing, signal);
    return {
      client,
      definitions: tools,
      hasSession: transport instanceof HttpTransport && transport.sessionId !== undefined,
      explain: (error) => explain(rootCause(error), target),
      close: () => transport.close(),
    };
  } catch (error) {
    const cause = error instanceof HandshakeRefused ? error : rootCause(error);
    await transport.close();
    throw cause;
  }
}

/**
 * The specification leaves the code of the refusal open. Over HTTP it is a 400 for the missing
 * headers, or a 404 for the unknown method, which its JSON-RPC body tells from a wrong address.
 */
function mayBeNewer(error: unknown): boolean {
  if (!(error instanceof SdkHttpError)) return error instanceof ProtocolError;
  const body = parseJson(bodyOf(error));
  return error.status === 400 || (error.status === 404 && isRecord(body) && "jsonrpc" in body);
}

function failedProbe(error: unknown): boolean {
  const codes = [SdkErrorCode.EraNegotiationFailed, SdkErrorCode.RequestTimeout];
  return error instanceof SdkError && codes.includes(error.code);
}
