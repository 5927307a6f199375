// The checks that every server of this project makes of a request.
import type { IncomingMessage } from "node:http";

/** A request that is answered with an error. Each server words it in its own protocol. */
export class Refusal extends Error {
  readonly status: number;
  readonly code: string;
  readonly headers: Readonly<Record<string, string>>;

  constructor(status: number, code: string, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.headers = headers;
  }
}

/** A web page can reach loopback too, by its address or by a name that points there. */
export function checkCaller(
  { headers: { origin, host = "", "sec-fetch-site": site = "none" } }: IncomingMessage,
  server: string,
): void {
  // An image or a script on a page is fetched with no Origin header.
  if (origin === undefined && site === "none" && /^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(host))
    return;
  throw new Refusal(
    403,
    "forbidden",
    `The ${server} may hold a key, so it serves no web page. Call 127.0.0.1 or localhost, with no Origin header.`,
  );
}

/** The rest of a long body is read and dropped, since a client that is cut off may miss the 413. */
export function readBody(
  request: IncomingMessage,
  maxBytes: number,
  tooLargeCode: string,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("error", () => reject(new Refusal(400, "bad_request", "The body was cut off.")));
    request.on("end", () => {
      // The request outlives its body, and must not keep that from being collected.
      const all = chunks.splice(0);
      resolve(all.length === 1 ? (all[0] as Buffer) : Buffer.concat(all));
    });
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= maxBytes) return void chunks.push(chunk);
      const limit = maxBytes < 2 ** 20 ? `${maxBytes / 1024} KiB` : `${maxBytes / 2 ** 20} MiB`;
      reject(new Refusal(413, tooLargeCode, `The body is over the limit of ${limit}. Shorten it.`));
    });
  });
}
