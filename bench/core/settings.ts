// Settings from the environment and from .env. docs/providers.md lists them.
import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { parseEnv } from "node:util";
import type { Prices } from "../../shared/agent/prices.ts";
import { InputError } from "../../shared/input-error.ts";
import type { Database } from "../../shared/state/store.ts";
import { readTextFile } from "../../shared/text/files.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import { keepSecret } from "./terminal.ts";

export type Settings = Readonly<Record<string, string | undefined>>;

/** It is too plain to be taken for a secret, which would be struck from what is printed. */
export const DUMMY_KEY = "dummy-key";
/** How the keys of OpenAI and its imitators, Groq, xAI, Hugging Face, Google, AWS and others begin. */
export const KEY_START = "(?:c?sk-|gsk_|xai-|hf_|pplx-|nvapi-|lsv2_|AIza|A[KS]IA)";

/** The setting that says where each key belongs. */
export const KEY_ADDRESSES = {
  LLM_API_KEY: "LLM_BASE_URL",
  LLM_ANTHROPIC_API_KEY: "LLM_ANTHROPIC_BASE_URL",
} as const;

/**
 * The environment wins. The file's keys stay out of `process.env`, which child processes inherit.
 * A key comes with `<its name>_HOME`, the address beside it, which the environment may have overridden.
 */
export function readSettings(): Settings {
  const entries = [readDotEnv("."), process.env].flatMap((source) => [
    ...Object.entries(source).flatMap(([name, value]) =>
      value?.trim() ? [[name, value.trim()]] : [],
    ),
    ...Object.entries(KEY_ADDRESSES).flatMap(([key, address]) =>
      source[key]?.trim() ? [[`${key}_HOME`, source[address]?.trim() || undefined]] : [],
    ),
  ]);
  return Object.fromEntries(entries);
}

export function readDotEnv(folder: string): Settings {
  const path = join(folder, ".env");
  return isSettingsFile(path) ? parseEnv(readTextFile(path, "settings file", 2 ** 20)) : {};
}

/** Such as .env, .env.local or prod.env, unless it is encrypted. Python users have a folder .env. */
export function isSettingsFile(path: string): boolean {
  const isNamed = /^\.env(rc)?$|^\.env[.-](?!.*(gpg|enc|age|swp)$)|\.env$|^\.dev\.vars/.test(
    basename(path),
  );
  return isNamed && Boolean(statSync(path, { throwIfNoEntry: false })?.isFile());
}

/** The user's own prices, which go before the listed ones. */
export interface OwnPrices {
  readonly byModel: ReadonlyMap<string, Prices>;
  readonly forAll: Prices | undefined;
  readonly currency: string;
}

export const LISTED_CURRENCY = "USD";
const PRICE_NAMES = ["input", "output", "cacheRead", "cacheWrite"];

export function ownPricesIn(settings: Settings): OwnPrices {
  const { LLM_PRICES: text = "{}", LLM_PRICE_CURRENCY: currency = LISTED_CURRENCY } = settings;
  const given = parseJson(text);
  const arePrices = (one: unknown): boolean =>
    isRecord(one) &&
    "input" in one &&
    "output" in one &&
    Object.entries(one).every(
      ([name, price]) => PRICE_NAMES.includes(name) && typeof price === "number" && price >= 0,
    );
  if (!isRecord(given) || !Object.values(given).every(arePrices)) {
    throw new InputError(
      'LLM_PRICES is no list of prices. Give JSON such as {"my-model":{"input":0.4,"output":1.6,"cacheRead":0.1}}, per million tokens.',
    );
  }
  if (!/^[A-Z]{3}$/.test(currency))
    throw new InputError("LLM_PRICE_CURRENCY is no currency code. Give one such as EUR.");
  const byModel = new Map(Object.entries(given as Record<string, Prices>));
  return { byModel, forAll: pricesFrom(settings, undefined), currency };
}

/** Gives undefined when they are not set. With a cost cap that is an error, since no model is known to be free. */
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

/** The errors do not repeat the address, since it may hold a password. */
export function databaseFrom(settings: Settings): Database | undefined {
  const { DATABASE_URL: url, DATABASE_SCHEMA: schema = "loop_bench" } = settings;
  if (url === undefined) return undefined;
  const parsed = URL.parse(url.replace("@/", "@localhost/")); // A socket's address has no host.
  if (!parsed || !/^postgres(ql)?:$/.test(parsed.protocol)) {
    throw new InputError(
      "DATABASE_URL is no PostgreSQL address. Give one such as postgres://user@host/database, or unset it.",
    );
  }
  if (!/^[a-z_][a-z0-9_]{0,40}$/.test(schema)) {
    throw new InputError("DATABASE_SCHEMA is no plain name. Use small letters, digits and _.");
  }
  const login = new URLSearchParams(
    `password=${parsed.password.replace(/[+&]/g, encodeURIComponent)}`,
  );
  const passwords = [parsed.password, login.get("password"), parsed.searchParams.get("password")];
  for (const password of [...passwords, settings.PGPASSWORD]) keepPassword(password ?? "");
  return { url, schema };
}

/**
 * A plain word or number is struck only where it stands as a password. Striking each "langchain" or
 * "postgres" would change what was said, and break the checkpoints that hold the word.
 */
function keepPassword(password: string): void {
  if (!/^([a-z_-]+|\d+)$/.test(password)) keepSecret(password);
  else
    for (const form of [":%@", "password=%", "PASSWORD=%"]) keepSecret(form.replace("%", password));
}
