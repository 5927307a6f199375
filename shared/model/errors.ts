import { withoutKey } from "../text/secrets.ts";
import { clip, isRecord, parseJson } from "../text/strings.ts";

export type FailureKind =
  /** The network or the server failed, or the reply was broken. Worth another try. */
  | "transient"
  /** A rate limit, which clears with time. */
  | "throttled"
  /** An empty account, which does not. */
  | "no_credit"
  /** The prompt is longer than the model's context. */
  | "overflow"
  /** The request will never be accepted as it is. */
  | "refused";

/** A model call that failed in a way that we expect of networks and providers. */
export class ModelError extends Error {
  readonly kind: FailureKind;
  readonly retryAfterMs: number | undefined;
  /** The provider's usage object, if it came before the reply broke off. It is billed all the same. */
  usage?: unknown;

  constructor(kind: FailureKind, message: string, retryAfterMs?: number) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = retryAfterMs;
  }
}

type Headers = Readonly<Record<string, string | string[] | undefined>>;

const OVERFLOW =
  /context_length_exceeded|maximum context length|exceeds? the (available )?context|exceed_context_size|range of input length|prompt is too long|input token count|input tokens exceed/i;
const NO_CREDIT = /insufficient_quota|arrearage|insufficient (balance|credits)/i;
/** Bailian's per-minute token limit has the status, code and wording of an empty OpenAI account. */
const BAILIAN_THROTTLE = /error-code#token-limit|Throttling\./;

/** Reads a reply whose status is not a success. */
export function httpError(
  status: number,
  headers: Headers,
  body: string,
  apiKey?: string,
): ModelError {
  const kind = classify(status, body);
  const waitMs = retryAfterMs(headers);
  const wait = waitMs ? ` It asks for a wait of ${Math.ceil(waitMs / 1000)} s.` : "";
  const remedy = kind === "no_credit" ? " The account has no credit." : remedyFor(status);
  const said = providerMessage(parseJson(body) ?? body, apiKey);
  return new ModelError(
    kind,
    `the provider answered ${status}: "${said}".${wait}${remedy}`,
    waitMs,
  );
}

/** Reads an error that came with status 200, in a body or in the middle of a stream. */
export function errorInReply(error: unknown, apiKey?: string): ModelError {
  const code = isRecord(error) ? Number(error.code) : Number.NaN;
  const kind = classify(code >= 400 && code < 600 ? code : 500, JSON.stringify(error));
  const said = providerMessage(error, apiKey);
  return new ModelError(kind, `the provider reported an error: "${said}".`);
}

export function brokenReply(why: string): ModelError {
  return new ModelError("transient", `the provider's reply was broken: ${why}.`);
}

function remedyFor(status: number): string {
  if (status < 400) return " Redirects are not followed: give the final address as the base URL.";
  if (status === 404)
    return " Check the base URL, which usually ends in /v1, and the model's name.";
  return status === 401 ? " Check the API key." : "";
}

function classify(status: number, body: string): FailureKind {
  if (BAILIAN_THROTTLE.test(body)) return "throttled";
  if (status === 402 || NO_CREDIT.test(body)) return "no_credit";
  if (status === 429 || body.includes("rate_limit_exceeded")) return "throttled";
  if (status === 413 || OVERFLOW.test(body)) return "overflow";
  return status === 408 || status === 409 || status >= 500 ? "transient" : "refused";
}

function providerMessage(body: unknown, apiKey: string | undefined): string {
  if (Array.isArray(body) && body.length > 0) return providerMessage(body[0], apiKey);
  if (isRecord(body) && (body.error || body.message))
    return providerMessage(body.error || body.message, apiKey);
  const text = typeof body === "string" ? body : JSON.stringify(body);
  // After parsing, which undoes escapes in the key, and before clipping, which could halve it.
  return clip(withoutKey(text, apiKey).replace(/\s+/g, " ").trim(), 300);
}

function retryAfterMs(headers: Headers): number | undefined {
  const header = String(headers["retry-after"]);
  const candidates = [
    Number.parseFloat(String(headers["retry-after-ms"])),
    /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
  ];
  const waitMs = candidates.find(Number.isFinite);
  return waitMs === undefined ? undefined : Math.max(0, waitMs);
}
