// The parts of a message that are not plain text. Media and ciphertext can lie anywhere in them.
import { hash } from "node:crypto";
import { canonicalJson, isRecord } from "../../../shared/text/strings.ts";
import { bytesIn, imageTokens, type MediaRules, mediaTokens } from "../media.ts";
import type { Piece } from "./framing.ts";

/** Ciphertext is as long as the text that it hides, but for an envelope. */
const BYTES_PER_TOKEN = 4;
const USUAL_ENVELOPE_BYTES = 200;
/** PNG, JPEG and WebP start so in base64. A tool that draws returns one as a bare string. */
const BARE_IMAGE = /^(?:iVBORw0KGg|\/9j\/|UklGR)[\w+/]{64}/;

export function pieceOfBlock(block: Record<string, unknown>, rules: MediaRules): Piece {
  if (typeof block.text === "string") return { text: block.text, extraTokens: 0 };
  let extraTokens = 0;
  let identity = "";
  function readable(value: unknown, key = ""): unknown {
    const tokens = opaqueTokens(value, key, rules);
    if (tokens !== undefined) {
      extraTokens += tokens;
      identity += digest(typeof value === "string" ? value : canonicalJson(value));
      return "";
    }
    if (Array.isArray(value)) return value.map((item) => readable(item));
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([k, item]) => [k, readable(item, k)]));
  }
  const rest = readable(block);
  return { text: rest ? canonicalJson(rest) : "", extraTokens, identity };
}

function opaqueTokens(value: unknown, key: string, rules: MediaRules): number | undefined {
  if (isRecord(value)) return mediaTokens(value, rules);
  if (typeof value !== "string") return undefined;
  if (key.startsWith("encrypted_") || key === "signature") return encryptedTokens(value);
  const inline = /^data:[\w/+.-]+;base64,/.exec(value)?.[0];
  if (inline) return imageTokens(value.slice(inline.length), rules);
  return BARE_IMAGE.test(value) ? imageTokens(value, rules) : undefined;
}

export function encryptedTokens(base64: unknown, envelopeBytes = USUAL_ENVELOPE_BYTES): number {
  if (typeof base64 !== "string") return 0;
  return Math.max(0, Math.round((bytesIn(base64) - envelopeBytes) / BYTES_PER_TOKEN));
}

/** Stands for bytes in a prompt's identity. */
export function digest(bytes: unknown): string {
  return typeof bytes === "string" ? hash("sha1", bytes, "base64") : "";
}
