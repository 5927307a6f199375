/** A shorter key is a placeholder, such as "none". Striking it from speech would change what was said. */
export const MIN_SECRET_CHARS = 8;

/** Providers quote a key that they refuse, and what they say reaches terminals and files. */
export function withoutKey(text: string, key: string | undefined): string {
  if (!key) return text;
  // Some JSON writers escape slashes.
  const spellings = new Set([key, key.replaceAll("/", "\\/")]);
  return [...spellings].reduce((rest, spelling) => rest.replaceAll(spelling, "[key]"), text);
}
