// The wording of all that can go wrong between us and an MCP server.
import {
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import { clip, errorText } from "../../text/strings.ts";
import { type HttpTarget, redact, type Target } from "./target.ts";

/** The server cannot be reached, or refuses. The message is one line: cause, then remedy. */
export class McpFailure extends Error {}

/** What a transport knows better than the SDK's error does. Its text follows the server's name. */
export class ServerTrouble extends Error {
  readonly remedy: string;

  constructor(what: string, remedy: string) {
    super(what);
    this.remedy = remedy;
  }
}

interface Diagnosis {
  readonly what: string;
  readonly remedy: string;
}

const MAX_CAUSE_CHARS = 240;
const NOT_ACTIVATED = "未开通";
const NO_SUCH_SERVICE = "MCP服务不存在";
const CHECK_URL = "Check that --mcp names its Streamable HTTP endpoint, which often ends in /mcp.";

/** The original error is not kept as `cause`, since it may hold a key. */
export function explain(error: unknown, target: Target): McpFailure {
  const { what, remedy } = diagnose(error, target);
  const line = (text: string): string =>
    redact(text, target)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim();
  const cause = clip(line(what), MAX_CAUSE_CHARS).replace(/[.。]$/, "");
  return new McpFailure(`the MCP server ${line(target.label)} ${cause}. ${remedy}`);
}

/**
 * Whether a request that carried a session id was refused for that id, and so did not run.
 * The protocol says 404. Servers modelled on the SDK's examples say 400, and name the session.
 */
export function refusesSession(error: unknown): boolean {
  if (!(error instanceof SdkHttpError)) return false;
  const body = bodyOf(error);
  if (error.status === 400) return /session/i.test(body);
  return error.status === 404 && !body.includes(NOT_ACTIVATED) && !body.includes(NO_SUCH_SERVICE);
}

export function bodyOf(error: SdkHttpError): string {
  return typeof error.data.text === "string" ? error.data.text : "";
}

function diagnose(error: unknown, target: Target): Diagnosis {
  if (error instanceof ServerTrouble) return { what: error.message, remedy: error.remedy };
  if (error instanceof SdkHttpError && target.kind === "http") {
    const body = bodyOf(error);
    // A page of HTML says nothing that its status does not.
    const detail = /^\s*(<|$)/.test(body) ? "" : `: ${body}`;
    return {
      what: `answered HTTP ${error.status}${detail}`,
      remedy: httpRemedy(error.status, body, target),
    };
  }
  if (error instanceof InsufficientScopeError && target.kind === "http") {
    return { what: "answered HTTP 403: insufficient scope", remedy: httpRemedy(403, "", target) };
  }
  if (error instanceof SdkError && error.code === SdkErrorCode.ListPaginationExceeded) {
    return { what: "lists its tools without end", remedy: "Its paging needs repair." };
  }
  if (error instanceof ProtocolError) {
    return { what: `refused: ${error.message}`, remedy: "Its log may say more." };
  }
  if (error instanceof TypeError && error.cause) {
    return {
      what: `cannot be reached (${errorText(error.cause)})`,
      remedy: "Check the URL, and that the server is running.",
    };
  }
  return {
    what: `gave a reply that is not MCP (${errorText(error)})`,
    remedy: target.kind === "http" ? CHECK_URL : "Check that the command serves MCP over stdio.",
  };
}

function httpRemedy(status: number, body: string, { bailian, key }: HttpTarget): string {
  if (status === 401 || status === 403) {
    if (bailian) return "Check that BAILIAN_API_KEY is a valid general sk- key.";
    return key ? "Check MCP_API_KEY." : "Set MCP_API_KEY to its key.";
  }
  if (status >= 300 && status < 400) {
    return "A key never follows that redirect: give --mcp the final URL, if you trust it.";
  }
  if (body.includes(NOT_ACTIVATED)) return "Activate the service in the Bailian console.";
  if (body.includes(NO_SUCH_SERVICE)) return "Check the service's name in --mcp.";
  if (status === 405 && bailian) {
    return "The service was activated for SSE: deactivate it in the console and activate it again.";
  }
  if (status === 429) return "Wait, or check the account's allowance.";
  return status >= 500 ? "Try again later." : CHECK_URL;
}
