// What the debate service accepts, and why it refuses the rest.
import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { checkMotion } from "../../shared/debate/motions.ts";
import { InputError } from "../../shared/input-error.ts";
import { clip, parseJson } from "../../shared/text/strings.ts";

export const MAX_BODY_BYTES = 16 * 1024;

/** A request that is answered with an error, and starts no debate. */
export class Rejection extends Error {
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

const OrderSchema = z.strictObject({
  motion: z.string(),
  stream: z.boolean().optional(),
  id: z
    .string()
    .regex(/^[\w-]{1,64}$/, "expected 1 to 64 letters, digits, - or _")
    .optional(),
  casting: z.int().min(0).optional(),
});

export type Order = z.output<typeof OrderSchema>;

/** A web page can reach loopback too, by its address or by a name that points there. */
export function checkCaller({ headers: { origin, host = "" } }: IncomingMessage): void {
  if (origin === undefined && /^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(host)) return;
  throw new Rejection(
    403,
    "forbidden",
    "The service may hold a key, so it serves no web page. Call 127.0.0.1 or localhost, with no Origin header.",
  );
}

export async function readOrder(request: IncomingMessage): Promise<Order> {
  const body = parseJson(decode(await readBody(request)));
  if (body === undefined) throw badBody("The body is not JSON.");
  const { data, error } = OrderSchema.safeParse(body);
  if (!data) {
    const [issue] = error.issues;
    throw badBody(`In ${issue?.path.join(".") || "the body"}: ${clip(issue?.message ?? "", 200)}.`);
  }
  const stream = data.stream ?? /\btext\/event-stream\b/i.test(request.headers.accept ?? "");
  try {
    return { ...data, stream, motion: checkMotion(data.motion, "The motion") };
  } catch (error) {
    throw error instanceof InputError ? new Rejection(400, "bad_request", error.message) : error;
  }
}

function badBody(cause: string): Rejection {
  return new Rejection(400, "bad_request", `${cause} Send one such as {"motion":"..."}.`);
}

function decode(body: Buffer): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(body);
  } catch {
    throw badBody("The body is not UTF-8.");
  }
}

/** The rest of a long body is read and dropped, since a client that is cut off may miss the 413. */
function readBody(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("error", () => reject(badBody("The body was cut off.")));
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= MAX_BODY_BYTES) chunks.push(chunk);
      else {
        const message = `The body is over the limit of ${MAX_BODY_BYTES / 1024} KiB. Shorten it.`;
        reject(new Rejection(413, "too_large", message));
      }
    });
  });
}
