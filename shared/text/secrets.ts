/** A shorter key is a placeholder, such as "none". Striking it from speech would change what was said. */
export const MIN_SECRET_CHARS = 8;

/** So is a plain word or two, such as "placeholder" or "not-needed", which can stand in any text. */
export function isSecret(key: string): boolean {
  if (key === "sk-no-key-required") return false; // llama.cpp's documentation uses this one.
  return key.length >= MIN_SECRET_CHARS && !/^(?!sk-)(?=.{0,15}$)[a-z]+([-_][a-z]+)?$/.test(key);
}

/** Providers quote a key that they refuse, and what they say reaches terminals and files. */
export function withoutKey(text: string, key: string | undefined): string {
  if (!key) return text;
  // A short key, such as "x", is struck only where it stands alone.
  if (key.length < MIN_SECRET_CHARS) {
    return text.replace(
      new RegExp(`(?<!\\w)${key.replace(/[^\w]/g, "\\$&")}(?!\\w)`, "g"),
      "[key]",
    );
  }
  // Some JSON writers escape slashes.
  const spellings = new Set([key, key.replaceAll("/", "\\/")]);
  return [...spellings].reduce((rest, spelling) => rest.replaceAll(spelling, "[key]"), text);
}
