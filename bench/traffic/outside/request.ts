// What an outside request is known by. Recordings hold its `key`, so a change here is a new format.
import { hash } from "node:crypto";
import { hashText } from "../../../shared/random.ts";
import { clip, isRecord, parseJson } from "../../../shared/text/strings.ts";
import { DUMMY_KEY } from "../../core/settings.ts";
import { withoutSecrets } from "../../core/terminal.ts";
import type { OutsideRequest } from "../conversation.ts";
import { isSecret, STRUCK, withoutTokens } from "../secrets.ts";
import { STAMP } from "../stamps.ts";

export interface Asked extends OutsideRequest {
  /** The values that were taken out. A secret is empty here. */
  readonly given: readonly string[];
  readonly secrets: readonly string[];
  /** The id of a JSON-RPC request, as MCP sends it, which its response must repeat. */
  readonly rpcId?: unknown;
}

/** The host of a request that went to the gateway's own address, as an embedding does. */
export const PROVIDER_HOST = "provider";

const MARK = "*";
const SHOWN_CHARS = 1_000;
const CHANGING_NAME =
  /^(_|ts|timestamp|nonce|progressToken|(x-)?(request|trace|span|correlation|session|run|thread|idempotency)[-_]?(id|key))$/i;
const CHANGING = new RegExp(String.raw`${STAMP.source}|\[key\]|${DUMMY_KEY}|[\w-]{16,}`, "g");
/** A model's name, such as text-embedding-3-small, is made of such pieces, and a random id is not. */
const PLAIN_PIECE = /^(?:[A-Za-z][a-z]*(?:[A-Z][a-z]+)*\d{0,2}|[A-Z]+|\d+|.{0,3})$/;
const IS_STAMP = new RegExp(`^${STAMP.source}$`);
const LEAST_VECTOR = 16;

export function askedOf(method: string, url: URL, body: Buffer, contentType = ""): Asked {
  const [given, secrets]: [string[], string[]] = [[], []];
  const taken = (value: string): string => {
    given.push(value === STRUCK || value === DUMMY_KEY ? "" : value);
    return MARK;
  };
  const plain = (text: string): string =>
    withoutTokens(withoutSecrets(text)).replace(CHANGING, (value) =>
      value === DUMMY_KEY || value === STRUCK || IS_STAMP.test(value) || isRandom(value)
        ? taken(value)
        : value,
    );

  function steady(value: unknown, name = ""): unknown {
    if (Array.isArray(value)) {
      // A local model's vector differs in its last digits from one machine to the next.
      const isVector =
        value.length >= LEAST_VECTOR &&
        typeof value[0] === "number" &&
        !value.every(Number.isInteger);
      return isVector ? taken(hash("sha1", value.join())) : value.map((one) => steady(one, name));
    }
    if (isRecord(value)) {
      const names = Object.keys(value).sort();
      return Object.fromEntries(names.map((one) => [plain(one), steady(value[one], one)]));
    }
    const text = String(value);
    if (typeof value === "string" && isSecret(name, text)) {
      secrets.push(text);
      // A row's key may look like a secret, and must still tell two requests apart.
      return taken(/^(key|code)$/i.test(name) ? hash("sha1", text) : "");
    }
    if (CHANGING_NAME.test(name) || (typeof value === "number" && IS_STAMP.test(text)))
      return taken(text);
    return typeof value === "string" ? plain(value) : value;
  }

  function form(fields: URLSearchParams): string {
    fields.sort();
    return [...fields].map(([name, value]) => `${plain(name)}=${steady(value, name)}`).join("&");
  }

  const text = body.toString();
  const json = parseJson(text);
  const isRpc = isRecord(json) && "jsonrpc" in json && "id" in json;
  const path = url.host === PROVIDER_HOST ? url.pathname.replace(/^(\/v1)+/, "") : url.pathname;
  const address =
    url.host +
    plain(path.replace(/%5Bkey%5D/gi, STRUCK)) +
    (url.search && `?${form(new URLSearchParams(url.search))}`);
  const content =
    typeof json === "object"
      ? JSON.stringify(steady(isRpc ? { ...json, id: MARK } : json))
      : contentType.includes("x-www-form-urlencoded")
        ? form(new URLSearchParams(text))
        : plain(text);
  const whole = `${method} ${address} ${content}`.trimEnd();
  return {
    host: url.host,
    text: clip(whole, SHOWN_CHARS),
    key: hash("sha1", whole, "base64"),
    values: given.map(hashText),
    given,
    secrets,
    rpcId: isRpc ? json.id : undefined,
  };
}

function isRandom(word: string): boolean {
  return !word.split(/[-_]/).every((piece) => PLAIN_PIECE.test(piece));
}
