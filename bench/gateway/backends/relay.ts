// Passes a provider's response on as it comes. The client gets each piece before it is counted.
import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { StringDecoder } from "node:string_decoder";
import type { Dispatcher } from "undici";
import { withoutKey } from "../../../shared/text/secrets.ts";
import { endToEnd } from "./upstream.ts";

export const CLIENT_LEFT = "The client hung up before the response was complete.";

export interface RelayOptions {
  /** It is aborted when the client leaves. */
  readonly signal: AbortSignal;
  /** A key that the client must not see. */
  readonly secret?: string;
  /** Whether a line of a stream is kept from the client, with the empty line that ends its event. */
  readonly hides?: (line: string) => boolean;
  /** Gets all of the provider's text. */
  readonly onText?: (text: string) => void;
}

/** A line that has not ended after this much is passed on in parts. */
const MAX_HELD_BYTES = 16 * 2 ** 20;

/** Gives the reason if the response did not reach its end. */
export async function relay(
  { statusCode, headers: received, body }: Dispatcher.ResponseData,
  response: ServerResponse,
  { signal, secret, hides, onText }: RelayOptions,
): Promise<string | undefined> {
  const edit = secret || hides ? lineEditor(secret, hides) : undefined;
  const headers = endToEnd(received);
  if (edit) delete headers["content-length"];
  for (const [name, value] of Object.entries(secret ? headers : {})) {
    headers[name] = [value].flat().map((text) => withoutKey(text, secret));
  }
  response.writeHead(statusCode, headers);
  if (body.readableLength === 0) response.flushHeaders();

  const utf8 = new StringDecoder();
  try {
    for await (const chunk of body) {
      const hasRoom = response.write(edit ? edit(chunk) : chunk);
      response.socket?.uncork(); // Node would otherwise hold the write until the counting is done.
      onText?.(utf8.write(chunk));
      if (!hasRoom && response.writableNeedDrain) await once(response, "drain", { signal });
    }
  } catch {
    if (signal.aborted) return CLIENT_LEFT;
    // The client gets what came, and then sees the connection break as the gateway did.
    response.write(edit?.() ?? "", () => response.destroy());
    return "The provider hung up before the response was complete.";
  }
  response.end(edit?.());
  return undefined;
}

/** Works on whole lines, so that a key is never split. Without a chunk, it gives what it still holds. */
function lineEditor(
  secret: string | undefined,
  hides: RelayOptions["hides"],
): (chunk?: Buffer) => Buffer {
  let held = "";
  let hidden = false;
  const shows = (line: string): boolean => {
    const endsHidden = hidden && !line.trim();
    hidden = hides?.(line) ?? false;
    return !hidden && !endsHidden;
  };
  return (chunk) => {
    const text = chunk?.toString("latin1") ?? ""; // Every byte survives this encoding.
    const whole = !chunk || held.length > MAX_HELD_BYTES;
    const end = whole ? text.length : text.lastIndexOf("\n") + 1;
    const lines = end > 0 || whole ? held + text.slice(0, end) : "";
    held = lines ? text.slice(end) : held + text;
    const shown =
      hides && lines
        ? lines
            .split(/(?<=\n)/)
            .filter(shows)
            .join("")
        : lines;
    return Buffer.from(withoutKey(shown, secret), "latin1");
  };
}
