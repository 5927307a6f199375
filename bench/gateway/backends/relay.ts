// Passes a provider's response on as it comes. It uses undici's handler, since a stream would add
// its own work to every piece.
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import type { Dispatcher } from "undici";
import { withoutKey } from "../../../shared/text/secrets.ts";
import { CLIENT_LEFT } from "../call.ts";
import { endToEnd } from "./upstream.ts";

/** What to do with a response, once its status and headers are known. */
export interface Treatment {
  /** A key that the client must not see. */
  readonly secret?: string;
  /** Whether a line of a stream is kept from the client, with the empty line that ends its event. */
  readonly hides?: (line: string) => boolean;
  /** Gets each piece as the provider sent it, after the client. */
  onData(chunk: Buffer): void;
}

/** A line that has not ended after this much is passed on in parts. */
const MAX_HELD_BYTES = 16 * 2 ** 20;

/** Gives the reason if the response did not reach its end. Rejects if it never began. */
export function relay(
  send: (handler: Dispatcher.DispatchHandler) => void,
  response: ServerResponse,
  treat: (status: number, headers: IncomingHttpHeaders) => Treatment,
): Promise<string | undefined> {
  const { promise, resolve, reject } = Promise.withResolvers<string | undefined>();
  let treatment: Treatment | undefined;
  let edit: ReturnType<typeof lineEditor> | undefined;
  let hasBody = false;
  send({
    onRequestStart(controller): void {
      const leave = (): unknown =>
        response.writableEnded || controller.abort(new Error(CLIENT_LEFT));
      if (response.destroyed) leave();
      else response.once("close", leave).on("drain", () => controller.resume());
    },
    onResponseStart(_controller, status, received): void {
      if (status < 200) return;
      treatment = treat(status, received);
      const { secret, hides } = treatment;
      const headers = endToEnd(received);
      edit = secret || hides ? lineEditor(secret, hides) : undefined;
      if (edit) delete headers["content-length"];
      for (const [name, value] of Object.entries(secret ? headers : {})) {
        headers[name] = [value].flat().map((text) => withoutKey(text, secret));
      }
      response.writeHead(status, headers);
      process.nextTick(() => hasBody || response.writableEnded || response.flushHeaders());
    },
    onResponseData(controller, chunk): void {
      hasBody = true;
      if (!response.write(edit ? edit(chunk) : chunk)) controller.pause();
      treatment?.onData(chunk);
    },
    onResponseEnd(): void {
      response.end(edit?.());
      resolve(undefined);
    },
    onResponseError(_controller, error): void {
      if (!treatment) reject(error);
      else if (response.destroyed) resolve(CLIENT_LEFT);
      else {
        // The client gets what came, and then sees the connection break as the gateway did.
        response.write(edit?.() ?? "", () => response.destroy());
        resolve("The provider hung up before the response was complete.");
      }
    },
  });
  return promise;
}

/** Works on whole lines, so that a key is never split. Without a chunk, it gives what it still holds. */
function lineEditor(
  secret: string | undefined,
  hides: Treatment["hides"],
): (chunk?: Buffer) => Buffer {
  let held = "";
  let hidden = false;
  return (chunk) => {
    const text = chunk?.toString("latin1") ?? ""; // Every byte survives this encoding.
    const whole = !chunk || held.length > MAX_HELD_BYTES;
    const end = whole ? text.length : text.lastIndexOf("\n") + 1;
    const lines = end > 0 || whole ? held + text.slice(0, end) : "";
    held = lines ? text.slice(end) : held + text;
    let shown = hides ? "" : lines;
    for (let start = shown.length; start < lines.length; ) {
      const line = lines.slice(start, lines.indexOf("\n", start) + 1 || undefined);
      const endsHidden = hidden && !line.trim();
      hidden = hides?.(line) ?? false;
      if (!hidden && !endsHidden) shown += line;
      start += line.length;
    }
    shown = withoutKey(shown, secret);
    return chunk && shown === text ? chunk : Buffer.from(shown, "latin1");
  };
}
