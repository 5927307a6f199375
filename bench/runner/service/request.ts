// What the service accepts, and why it refuses the rest.

import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { checkMotion } from "../../../shared/debate/motions.ts";
import { InputError } from "../../../shared/input-error.ts";
import { clip, parseJson } from "../../../shared/text/strings.ts";
import { Refusal, readBody } from "../../core/http.ts";

export const MAX_BODY_BYTES = 16 * 1024;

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

export async function readOrder(request: IncomingMessage): Promise<Order> {
  const body = parseJson(decode(await readBody(request, MAX_BODY_BYTES, "too_large")));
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
    throw error instanceof InputError ? new Refusal(400, "bad_request", error.message) : error;
  }
}

function badBody(cause: string): Refusal {
  return new Refusal(400, "bad_request", `${cause} Send one such as {"motion":"..."}.`);
}

function decode(body: Buffer): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(body);
  } catch {
    throw badBody("The body is not UTF-8.");
  }
}
