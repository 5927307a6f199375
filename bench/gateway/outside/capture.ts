// Keeps the response to an outside request while it is passed on, without its secrets.
import { isUtf8 } from "node:buffer";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { StringDecoder } from "node:string_decoder";
import { DUMMY_KEY } from "../../core/settings.ts";
import { keepCallerSecret, withoutSecrets } from "../../core/terminal.ts";
import type { RecordedOutside } from "../../traffic/conversation.ts";
import type { Asked } from "../../traffic/outside/request.ts";
import { withoutNamedSecrets } from "../../traffic/secrets.ts";
import { endToEnd } from "../backends/upstream.ts";
import type { Arrival, Tap } from "../call.ts";
import { askedIn } from "./replay.ts";

export const MAX_BODY_BYTES = 16 * 2 ** 20;

const SECRET_HEADER = /auth|token|key|secret|cookie|session|signature|credential|password/;
/** A replay has its own. */
const LEFT_OUT_HEADER =
  /^(date|content-length|alt-svc|www-authenticate|openai-(organization|project))$/;
/** A shorter value could stand in a response by chance. */
const LEAST_ECHO_CHARS = 8;

export class Capture {
  readonly asked: Asked;
  /** Those that the request held. */
  readonly secrets: readonly string[];
  #head: { status: number; headers: IncomingHttpHeaders; atMs: number } | undefined;
  readonly #pieces: { chunk: Buffer; atMs: number }[] = [];
  readonly #receivedAt: number;
  readonly #response: ServerResponse;
  #bytes = 0;

  constructor(arrival: Arrival, response: ServerResponse) {
    this.secrets = secretsIn(response.req.headers);
    for (const secret of this.secrets) keepCallerSecret(secret);
    this.asked = askedIn(arrival, response);
    for (const secret of this.asked.secrets) keepCallerSecret(secret);
    this.#receivedAt = arrival.receivedAt;
    this.#response = response;
  }

  readonly tap: Tap = (status, headers) => {
    const atMs = (): number => Math.round(performance.now() - this.#receivedAt);
    this.#head = { status, headers, atMs: atMs() };
    for (const secret of secretsIn(headers)) keepCallerSecret(secret);
    return (chunk) => {
      this.#bytes += chunk.length;
      if (!this.isTooLarge) this.#pieces.push({ chunk, atMs: atMs() });
    };
  };

  get isTooLarge(): boolean {
    return this.#bytes > MAX_BODY_BYTES;
  }

  /** Whether its response has begun as a stream, which the server may never end. */
  get isStream(): boolean {
    return /event-stream|ndjson|jsonl/.test(String(this.#head?.headers["content-type"]));
  }

  /** Gives what has come so far, or undefined if that is no response that could be played. */
  get recorded(): RecordedOutside | undefined {
    const open = !this.#response.writableEnded;
    if (!this.#head || this.isTooLarge || (open && !this.isStream)) return undefined;
    const { host, text, key, values, given } = this.asked;
    const { status, headers, atMs } = this.#head;
    const about = {
      host,
      text,
      key,
      values,
      status,
      headers: keptHeaders(headers),
      ...(open && { open }),
    };
    const body = Buffer.concat(this.#pieces.map(({ chunk }) => chunk));
    const endMs = this.#pieces.at(-1)?.atMs ?? atMs;
    if (!isUtf8(body)) {
      const bytes = Buffer.from(withoutSecrets(body.toString("latin1")), "latin1");
      return {
        ...about,
        encoding: "base64",
        writes: [{ atMs: endMs, text: bytes.toString("base64") }],
      };
    }
    const whole =
      this.isStream && body.length > 0 ? this.#lines() : [{ atMs: endMs, text: body.toString() }];
    const writes = whole.map((write) => ({ ...write, text: withoutNamedSecrets(write.text) }));
    const echoes = [...given.entries()].filter(
      ([, value]) =>
        value.length >= LEAST_ECHO_CHARS && writes.some((write) => write.text.includes(value)),
    );
    return { ...about, writes, ...(echoes.length > 0 && { echoes }) };
  }

  /** Each write ends with a line, so that a secret in it is whole when it is struck. */
  #lines(): { atMs: number; text: string }[] {
    const utf8 = new StringDecoder();
    const writes: { atMs: number; text: string }[] = [];
    for (const { chunk, atMs } of this.#pieces) {
      const begun = writes.at(-1)?.text.endsWith("\n") ? undefined : writes.pop();
      writes.push({ atMs, text: (begun?.text ?? "") + utf8.write(chunk) });
    }
    return writes;
  }
}

/** The values of keys, logins, sessions and cookies. */
function secretsIn(headers: IncomingHttpHeaders): string[] {
  return Object.entries(headers).flatMap(([name, given = []]) => {
    if (!SECRET_HEADER.test(name) || /ratelimit|^www-|^access-control/.test(name)) return [];
    return [given].flat().flatMap((value) => {
      if (name.endsWith("cookie")) {
        const pairs = value.split(";", name === "cookie" ? undefined : 1);
        return pairs
          .map((pair) => pair.replace(/^[^=]*=/, ""))
          .filter((one) => /\d/.test(one) && one.length >= 16);
      }
      const token = value.split(" ").at(-1) as string;
      return /^basic /i.test(value)
        ? [
            token,
            Buffer.from(token, "base64")
              .toString()
              .replace(/^[^:]*:/, ""),
          ]
        : token;
    });
  });
}

/** A client may need a session or a cookie to be there, and a replay takes any value for it. */
function keptHeaders(headers: IncomingHttpHeaders): Record<string, string> {
  const kept = Object.entries(endToEnd(headers)).flatMap(([name, given]) => {
    const value = name === "set-cookie" ? String([given].flat()[0]) : String(given);
    if (LEFT_OUT_HEADER.test(name) || /ratelimit|^access-control/.test(name)) return [];
    if (name === "set-cookie")
      return [[name, value.replace(/=[^;]*/, `=${DUMMY_KEY}`).replace(/; *expires=[^;]*/i, "")]];
    return [[name, SECRET_HEADER.test(name) ? DUMMY_KEY : withoutNamedSecrets(value)]];
  });
  return Object.fromEntries(kept);
}
