// Images, audio and documents in a message. Their bytes are no text, and are never tokenised.

const MEDIA_TYPES: readonly unknown[] = [
  "image_url",
  "input_image",
  "image",
  "input_audio",
  "file",
  "input_file",
  "document",
];
const USUAL_TOKENS = 1_500;

/** An estimate for a part of a message, in any protocol's form. Undefined unless it is media. */
export function mediaTokens(part: Readonly<Record<string, unknown>>): number | undefined {
  return MEDIA_TYPES.includes(part.type) ? USUAL_TOKENS : undefined;
}
