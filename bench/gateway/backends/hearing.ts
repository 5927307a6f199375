// What the gateway makes of a provider's response while it passes it on.

import type { IncomingHttpHeaders } from "node:http";
import { StringDecoder } from "node:string_decoder";
import { NO_USAGE } from "../../../shared/agent/usage.ts";
import { MAX_REPLY_BYTES } from "../../../shared/model/reply.ts";
import { isEventStream, readUsage } from "../../../shared/model/wire.ts";
import { clip, isRecord } from "../../../shared/text/strings.ts";
import { withoutSecrets } from "../../core/terminal.ts";
import {
  type Fields,
  type Reading,
  type ReplyReader,
  ResponseMeter,
} from "../../traffic/response.ts";
import type { Playback } from "../playback.ts";

export interface Heard extends Omit<Reading, "failure"> {
  readonly failure?: string;
  readonly stream: boolean;
  /** The response as it came, up to the size that a loop accepts. It is set only on request. */
  readonly playback?: Playback;
}

export interface Expected {
  /** It is undefined for a path that is not a model's. Such a response need hold no reply. */
  readonly reader?: ReplyReader;
  /** A response that is fetched again repeats a usage that was spent earlier. */
  readonly ignoresUsage?: boolean;
  readonly asksStream?: boolean;
  readonly keepsPlayback?: boolean;
}

/** Pieces are read in batches of this size, so that passing one on costs next to nothing else. */
const BATCH_BYTES = 32 * 1024;
const KEPT_HEADERS = ["content-type", "retry-after", "retry-after-ms"];

const readOnlyUsage: ReplyReader = (draft) => (body) => {
  if (isRecord(body.usage)) draft.reported = readUsage(body.usage);
  return false;
};

export class Hearing {
  readonly stream: boolean;
  /** Another path may answer with a file, which is neither read nor edited. */
  readonly isText: boolean;
  readonly #status: number;
  readonly #headers: IncomingHttpHeaders;
  readonly #expected: Expected;
  readonly #meter: ResponseMeter;
  readonly #utf8 = new StringDecoder();
  readonly #writes: { atMs: number; text: string }[] = [];
  #unread: { chunk: Buffer; atMs: number }[] = [];
  #unreadBytes = 0;
  #keptChars = 0;
  #endsLine = true;

  constructor(status: number, headers: IncomingHttpHeaders, expected: Expected) {
    const { reader, asksStream = false } = expected;
    const type = String(headers["content-type"]);
    this.stream = isEventStream(type, asksStream);
    this.isText = Boolean(reader) || status >= 300 || /json($|;)|event-stream/.test(type);
    this.#status = status;
    this.#headers = headers;
    this.#expected = expected;
    this.#meter = new ResponseMeter(reader ?? readOnlyUsage, status, this.stream);
  }

  feed(chunk: Buffer, atMs: number): void {
    if (!this.isText) return;
    this.#unread.push({ chunk, atMs });
    this.#unreadBytes += chunk.length;
    if (this.#unreadBytes > BATCH_BYTES) this.#catchUp();
  }

  #catchUp(): void {
    for (const { chunk, atMs } of this.#unread) this.#read(this.#utf8.write(chunk), atMs);
    [this.#unread, this.#unreadBytes] = [[], 0];
  }

  #read(text: string, atMs: number): void {
    this.#meter.feed(text, atMs);
    if (!this.#expected.keepsPlayback || this.#keptChars > MAX_REPLY_BYTES) return;
    this.#keptChars += text.length;
    // Writes end with their lines, so that a key in them is whole when it is struck.
    const open = this.#endsLine ? undefined : this.#writes.pop();
    this.#writes.push({ atMs, text: (open?.text ?? "") + text });
    this.#endsLine = text.endsWith("\n");
  }

  /** `cut` says why the response did not reach its end. */
  end(cut: string | undefined): Heard {
    this.#catchUp();
    const { reader, keepsPlayback, ignoresUsage } = this.#expected;
    const { failure, ...reading } = this.#meter.end(cut, !reader);
    return {
      ...reading,
      ...(ignoresUsage && { usage: NO_USAGE }),
      stream: this.stream,
      failure: failure && failure.why + quoted(failure.error, this.#status),
      playback: keepsPlayback ? this.#playback(cut !== undefined) : undefined,
    };
  }

  #playback(broken: boolean): Playback {
    const [status, headers] = [this.#status, this.#headers];
    const kept = KEPT_HEADERS.flatMap((name) =>
      headers[name] ? [[name, String(headers[name])]] : [],
    );
    return {
      status,
      headers: Object.fromEntries(kept),
      writes: this.#writes,
      ...(broken && { broken }),
    };
  }
}

/** A provider that refuses a key quotes parts of it, so only the code of such an error is kept. */
function quoted(error: unknown, status: number): string {
  const { code, type, message }: Fields = isRecord(error) ? error : { message: error };
  const said = [code ?? type, status === 401 || status === 403 ? undefined : message]
    .filter((part) => typeof part === "string")
    .join(": ");
  return said && ` ${JSON.stringify(clip(withoutSecrets(said), 200))}`;
}
