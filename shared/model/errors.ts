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
  /** The provider's status, where it gave one for the error. */
  status?: number;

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
/** OpenRouter's `error_type`, which outranks status and wording. Its other types go by those. */
const TYPED_KINDS = new Map<unknown, FailureKind>([
  ["rate_limit_exceeded", "throttled"],
  ["payment_required", "no_credit"],
  ["context_length_exceeded", "overflow"],
  ["payload_too_large", "overflow"],
  ["provider_overloaded", "transient"],
  ["provider_unavailable", "transient"],
  ["timeout", "transient"],
  ["authentication", "refused"],
  ["permission_denied", "refused"],
  ["content_policy_violation", "refused"],
  ["refusal", "refused"],
  ["max_tokens_exceeded", "refused"],
  ["token_limit_exceeded", "refused"],
  ["string_too_long", "refused"],
]);

type Fields = Record<string, unknown>;

/** Reads a reply whose status is not a success. */
export function httpError(
  status: number,
  headers: Headers,
  body: string,
  apiKey?: string,
): ModelError {
  const parsed = parseJson(body) ?? body;
  const details = detailsOf(parsed);
  const kind = classify(status, body, details);
  const waitMs = retryAfterMs(headers);
  const wait = waitMs ? ` It asks for a wait of ${Math.ceil(waitMs / 1000)} s.` : "";
  const remedy = adviceIn(details, kind, apiKey) || remedyFor(status);
  const said = providerMessage(parsed, apiKey);
  const message = `the provider answered ${status}: "${said}".${wait}${remedy}${apiRemedy(body)}`;
  return Object.assign(new ModelError(kind, message, waitMs), { status });
}

/** Reads an error that came with status 200, in a body or in the middle of a stream. */
export function errorInReply(error: unknown, apiKey?: string): ModelError {
  const code = isRecord(error) ? Number(error.code) : Number.NaN;
  const details = detailsOf(error);
  const status = code >= 400 && code < 600 ? code : 500;
  const kind = classify(status, JSON.stringify(error), details);
  const said = providerMessage(error, apiKey);
  const advice = adviceIn(details, kind, apiKey);
  const message = `the provider reported an error: "${said}".${advice}`;
  return Object.assign(new ModelError(kind, message), { status });
}

/** Whether a plainer request might be accepted. OpenRouter answers 404 where no route supports a field. */
export function refusesRequest(error: unknown): boolean {
  const isRefused = error instanceof ModelError && error.kind === "refused";
  return isRefused && [400, 404, 422].includes(error.status ?? 0);
}

/** OpenAI's newest models refuse chat completions, or tools on it, and name the other API. */
export function apiRemedy(said: string): string {
  const namesBoth = /chat.{1,2}completions/i.test(said) && /\/responses|responses api/i.test(said);
  return namesBoth
    ? ' To use the Responses API, set LLM_API=responses, or `api: "responses"` in an endpoint.'
    : "";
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

/** OpenRouter's `metadata`. Its `error_type` stands there, in the error or beside it, depending on the API. */
function detailsOf(body: unknown): Fields {
  if (!isRecord(body)) return {};
  const { error, error_type, metadata } = body;
  return {
    ...(error_type != null && { error_type }),
    ...(isRecord(metadata) && metadata),
    ...detailsOf(error),
  };
}

/** A router's own message can be as bare as "Provider returned error", with the cause in its details. */
function adviceIn(details: Fields, kind: FailureKind, apiKey: string | undefined): string {
  const { raw, provider_name: name, reasons, remedy_hint: hint } = details;
  const words = (value: unknown): string => providerMessage(value, apiKey);
  const cause = typeof raw === "string" ? (parseJson(raw) ?? raw) : raw;
  return [
    cause ? ` ${words(name ?? "The provider behind it")} said: "${words(cause)}".` : "",
    Array.isArray(reasons) ? ` It was flagged for: ${words(reasons.join(", "))}.` : "",
    hint ? ` ${words(hint)}` : "",
    !hint && kind === "no_credit" ? " The account has no credit." : "",
  ].join("");
}

function classify(status: number, body: string, details: Fields): FailureKind {
  // This 402 means that other calls hold the credit until they are settled.
  if (details.limit_source === "openrouter_in_flight_budget") return "throttled";
  const typed = TYPED_KINDS.get(details.error_type);
  if (typed) return typed;
  // These quote the prompt, whose words say nothing about the failure.
  if (details.flagged_input || details.patterns) return "refused";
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
