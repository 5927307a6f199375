// Images, audio and documents in a message. Their bytes are no text, and are never tokenised.
import { isRecord } from "../../shared/text/strings.ts";
import { type ImageSize, imageSize } from "./image-size.ts";

type Part = Readonly<Record<string, unknown>>;

/** What a family of models charges for media. */
export interface MediaRules {
  image(size: ImageSize, detail: unknown): number;
  /** A page of a PDF, with its text and its picture. */
  readonly pageTokens: number;
}

/** Anthropic's rule: a token for 750 pixels, after the picture is shrunk to the model's limits. */
export function byArea(longestSide: number, mostTokens: number): MediaRules["image"] {
  return ({ width, height }) => {
    const scale = Math.min(1, longestSide / Math.max(width, height));
    return Math.min(mostTokens, Math.ceil((width * height * scale ** 2) / 750));
  };
}

export const USUAL_MEDIA: MediaRules = { image: byArea(1568, 1600), pageTokens: 2_000 };

/** It stands for a picture that is given by its address, or whose header is unreadable. */
const USUAL_SIZE: ImageSize = { width: 1024, height: 1024 };
/** A JPEG's size can follow a thumbnail and a colour profile. */
const IMAGE_HEAD_CHARS = 2 ** 17;
const DOCUMENT_HEAD_CHARS = 2 ** 18;
const PDF_START = "JVBERi";
const BYTES_PER_PAGE = 50_000;
/** OpenAI counts ten tokens a second, and a second is taken as 32 kB. */
const AUDIO_BYTES_PER_TOKEN = 3_200;
const CHARS_PER_TOKEN = 4;

/** An estimate for a part of a message, in any protocol's form. Undefined unless it is media. */
export function mediaTokens(part: Part, rules: MediaRules = USUAL_MEDIA): number | undefined {
  switch (part.type) {
    case "image_url":
    case "input_image":
    case "image":
    case "computer_screenshot": {
      const fields = fieldsOf(part);
      return imageTokens(base64In(fields), rules, fields.detail);
    }
    case "input_audio":
      return Math.ceil(bytesIn(base64In(fieldsOf(part))) / AUDIO_BYTES_PER_TOKEN);
    case "file":
    case "input_file":
    case "document":
      return documentTokens(fieldsOf(part), rules);
    default:
      return undefined;
  }
}

export function imageTokens(base64: string, rules: MediaRules, detail?: unknown): number {
  const size = imageSize(Buffer.from(base64.slice(0, IMAGE_HEAD_CHARS), "base64"));
  return rules.image(size ?? USUAL_SIZE, detail);
}

export function bytesIn(base64: string): number {
  return Math.floor(base64.length * 0.75);
}

/** Responses has a part's fields on the part. The other protocols have them one level down. */
function fieldsOf(part: Part): Part {
  const inner = part.source ?? part[part.type as string];
  return isRecord(inner) ? inner : part;
}

/** It is empty for media that is given by an address or an id. */
function base64In({ data, file_data, url, image_url }: Part): string {
  const value = data ?? file_data ?? url ?? image_url;
  if (typeof value !== "string") return "";
  if (value.startsWith("data:")) return value.slice(value.indexOf(",") + 1);
  return (data ?? file_data) ? value : "";
}

function documentTokens(fields: Part, rules: MediaRules): number {
  if (fields.type === "text") return Math.ceil(String(fields.data).length / CHARS_PER_TOKEN);
  if (fields.type === "content") {
    return [fields.content].flat().reduce((total: number, block) => {
      const inner: Part = isRecord(block) ? block : { text: block };
      const asText = Math.ceil(String(inner.text).length / CHARS_PER_TOKEN);
      return total + (mediaTokens(inner, rules) ?? asText);
    }, 0);
  }
  const base64 = base64In(fields);
  const asPages = pagesIn(base64) * rules.pageTokens;
  // A file that is no PDF has no pictures of pages, so a short one costs only its text.
  if (!base64 || base64.startsWith(PDF_START)) return asPages;
  return Math.min(asPages, Math.ceil(bytesIn(base64) / CHARS_PER_TOKEN));
}

/** Counts the pages in the file's start, and takes the rest to be like it. */
function pagesIn(base64: string): number {
  const head = Buffer.from(base64.slice(0, DOCUMENT_HEAD_CHARS), "base64").toString("latin1");
  const seen = head.match(/\/Type\s?\/Page\b/g)?.length;
  // A PDF may compress its list of pages.
  const pages = seen ? (seen * bytesIn(base64)) / head.length : bytesIn(base64) / BYTES_PER_PAGE;
  return Math.max(1, Math.round(pages));
}
