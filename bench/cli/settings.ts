// Settings from the environment and from .env. docs/providers.md lists them.
import { existsSync, statSync } from "node:fs";
import { parseEnv } from "node:util";
import type { Prices } from "../../shared/agent/prices.ts";
import { InputError } from "../../shared/input-error.ts";
import { readTextFile } from "../../shared/text/files.ts";

export type Settings = Readonly<Record<string, string | undefined>>;

/** The environment wins. The file's keys stay out of `process.env`, which child processes inherit. */
export function readSettings(): Settings {
  const hasFile = existsSync(".env") && statSync(".env").isFile(); // Python users have a folder.
  const file = hasFile ? parseEnv(readTextFile(".env", "settings file", 2 ** 20)) : {};
  const entries = [...Object.entries(file), ...Object.entries(process.env)];
  return Object.fromEntries(
    entries.flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );
}

/** Undefined when they are not set. With a cost cap that is an error, since no model is known to be free. */
export function pricesFrom(settings: Settings, maxCost: number | undefined): Prices | undefined {
  const price = (kind: string): number | undefined => {
    const text = settings[`LLM_PRICE_${kind}`];
    if (text === undefined) return undefined;
    if (/^\d*\.?\d+$/.test(text)) return Number(text);
    throw new InputError(
      `LLM_PRICE_${kind} is no price. Give one per million tokens, such as 0.4.`,
    );
  };
  const [input, output] = [price("INPUT"), price("OUTPUT")];
  if (input !== undefined && output !== undefined) {
    return { input, output, cacheRead: price("CACHE_READ"), cacheWrite: price("CACHE_WRITE") };
  }
  if (maxCost === undefined) return undefined;
  throw new InputError(
    "--max-cost needs the model's prices, which are unknown. Set LLM_PRICE_INPUT and LLM_PRICE_OUTPUT, per million tokens.",
  );
}
