// The provider that the flags and the settings add up to.
import { InputError } from "../../shared/input-error.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import { KEY_ADDRESSES, pricesFrom, type Settings } from "../core/settings.ts";
import { keepSecret, notify } from "../core/terminal.ts";
import { thinkingLimit } from "../gateway/backends/thinking.ts";
import { type CacheName, needsBreakpoints } from "../gateway/cache/models.ts";
import type { ProfileName } from "../gateway/profiles.ts";
import { LOCAL_OUTPUT_LIMIT, startLocal } from "../local/index.ts";

export interface ModelFlags {
  readonly baseUrl?: string;
  readonly model?: string;
  readonly live?: boolean;
  readonly local?: boolean;
  readonly maxCost?: number;
  readonly profile?: ProfileName;
  readonly cache?: CacheName;
  readonly seed: number;
  readonly stream?: boolean;
}

export interface ProviderFlags extends ModelFlags {
  readonly anthropicBaseUrl?: string;
}

/** The gateway needs some output limit to keep a cap. */
export const LIVE_OUTPUT_LIMIT = 4_096;
/** Each request of an agent names its own model, so the gateway needs no name. */
export const ANY_MODEL = "default-model";
/** The variables that the SDKs read, and where they go by default. */
const OWN_PROVIDERS = [
  ["LLM_API_KEY", "OPENAI", "https://api.openai.com/v1"],
  ["LLM_ANTHROPIC_API_KEY", "ANTHROPIC", "https://api.anthropic.com"],
] as const;

const LIMIT_FIELDS = ["max_tokens", "max_completion_tokens"];
/** The loops write these themselves. */
const OWN_FIELDS = ["model", "messages", "tools", "stream", "stream_options", "n"];
/** On the Responses API they write `input` too, and leave no state with the provider. */
const OWN_RESPONSES_FIELDS = [
  "input",
  "store",
  "previous_response_id",
  "conversation",
  "background",
];

/** `source` is what --model takes to find a local model again. */
export type Provider = Endpoint & { readonly source?: string };

/** As `providerFrom`, and with --local it starts the model, which runs until the command ends. */
export async function openProvider(
  flags: ModelFlags,
  settings: Settings,
  defaultOutputLimit?: number,
): Promise<Provider | undefined> {
  if (!flags.local) return providerFrom(flags, settings, defaultOutputLimit);
  // The other settings, such as the key, are those of the user's hosted provider.
  const { LLM_API, LLM_EXTRA_BODY, LLM_MAX_OUTPUT_TOKENS } = settings;
  const own = { LLM_API, LLM_EXTRA_BODY, LLM_MAX_OUTPUT_TOKENS };
  // These come first, so that a bad setting is refused before a download.
  pricesFrom(settings, flags.maxCost);
  const fields = providerFrom(
    { seed: flags.seed, baseUrl: "http://127.0.0.1" },
    own,
    LOCAL_OUTPUT_LIMIT,
  );
  const { baseUrl, name: model, source } = await startLocal(flags.model);
  return { ...fields, baseUrl, model, source };
}

/** For a gateway that serves an agent, which may have one provider for each vendor's API. */
export async function openProviders(
  flags: ProviderFlags,
  settings: Settings,
  defaultOutputLimit?: number,
): Promise<{ endpoint?: Provider; anthropic?: Pick<Endpoint, "baseUrl" | "apiKey"> }> {
  const anthropic = anthropicFrom(flags, settings);
  if (anthropic && (flags.baseUrl ?? settings.LLM_BASE_URL) === undefined) return { anthropic };
  const endpoint = await openProvider(
    flags,
    { LLM_MODEL: ANY_MODEL, ...settings },
    defaultOutputLimit,
  );
  return { endpoint, anthropic };
}

/**
 * Where nothing names a provider, --live means those for which the agent has keys. Such a key goes
 * only to the origin that the agent would send it to.
 */
export function withOwnProviders(
  settings: Settings,
  agents: Settings,
  flags: ProviderFlags,
): Settings {
  const own = OWN_PROVIDERS.flatMap(([setting, vendor, usual]) => {
    const key = agents[`${vendor}_API_KEY`]?.trim();
    return key
      ? {
          setting,
          key,
          address: agents[`${vendor}_BASE_URL`] || agents[`${vendor}_API_BASE`] || usual,
        }
      : [];
  });
  const named = [
    flags.baseUrl ?? settings.LLM_BASE_URL,
    flags.anthropicBaseUrl ?? settings.LLM_ANTHROPIC_BASE_URL,
  ];
  const isNamed = named.some((address) => address !== undefined);
  if (!isNamed && !flags.local && own.length === 0) {
    throw new InputError(
      "--live needs a provider. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or set LLM_BASE_URL and LLM_API_KEY for another.",
    );
  }
  const added = OWN_PROVIDERS.flatMap(([setting], at) => {
    const origin = URL.parse(named[at] ?? "")?.origin;
    const found = own.find((one) =>
      isNamed ? origin && URL.parse(one.address)?.origin === origin : one.setting === setting,
    );
    if (!found || (isNamed && settings[setting])) return [];
    return [
      [setting, found.key],
      [`${setting}_HOME`, found.address],
      [KEY_ADDRESSES[setting], named[at] ?? found.address],
    ];
  });
  return { ...settings, ...Object.fromEntries(added) };
}

/** The endpoint's `api`, which is left out for chat completions. */
export function apiFrom(
  { LLM_API: api = "chat" }: Settings,
  { cache }: Pick<ModelFlags, "cache"> = {},
): { api?: "responses" } {
  if (/^chat$/i.test(api)) return {};
  if (!/^responses$/i.test(api)) {
    throw new InputError("LLM_API is unknown. Choose from: chat, responses.");
  }
  if (needsBreakpoints(cache)) throw noBreakpoints(`--cache ${cache}`);
  return { api: "responses" };
}

function noBreakpoints(what: string): InputError {
  return new InputError(
    `${what} needs cache markers, which the loops set only on chat completions. Leave it out, or unset LLM_API.`,
  );
}

/** Gives undefined unless a flag asks for a provider: settings alone never spend money. */
export function providerFrom(
  flags: ModelFlags,
  settings: Settings,
  defaultOutputLimit?: number,
): Endpoint | undefined {
  if (flags.baseUrl === undefined && !flags.live) return undefined;
  const address = flags.baseUrl ?? settings.LLM_BASE_URL;
  // A server with one model, such as llama.cpp, takes any name.
  const model = flags.model ?? settings.LLM_MODEL ?? (flags.live ? undefined : ANY_MODEL);
  if (address === undefined || model === undefined) {
    const missing = address === undefined ? "LLM_BASE_URL" : "LLM_MODEL";
    throw new InputError(`--live needs ${missing}. Set it in the environment or in .env.`);
  }
  const url = checkBaseUrl(address, flags.baseUrl === undefined ? "LLM_BASE_URL" : "--base-url");
  const apiKey = keyFor(url, settings, "LLM_API_KEY");
  const api = apiFrom(settings);
  if (api.api && wantsBreakpoints(settings)) throw noBreakpoints("LLM_CACHE_BREAKPOINTS");
  const extra = extraBody(settings, api.api ? OWN_RESPONSES_FIELDS : []);
  const hasLimit = LIMIT_FIELDS.some((field) => extra[field] != null);
  const limit = hasLimit ? {} : outputLimit(settings, url, { ...extra, model }, defaultOutputLimit);
  const body = { ...limit, ...extra };
  const baseUrl = baseOf(url);
  return {
    baseUrl,
    model,
    apiKey,
    ...api,
    body,
    ...(wantsBreakpoints(settings) && { breakpoints: true }),
  };
}

/** The provider that gets the gateway's requests for Anthropic's API, if a flag asks for one. */
export function anthropicFrom(
  { anthropicBaseUrl, live }: { anthropicBaseUrl?: string; live?: boolean },
  settings: Settings,
): Pick<Endpoint, "baseUrl" | "apiKey"> | undefined {
  const address = anthropicBaseUrl ?? (live ? settings.LLM_ANTHROPIC_BASE_URL : undefined);
  if (address === undefined) return undefined;
  const where = anthropicBaseUrl === undefined ? "LLM_ANTHROPIC_BASE_URL" : "--anthropic-base-url";
  const setting = "LLM_ANTHROPIC_API_KEY";
  const url = checkBaseUrl(address, where, setting);
  return { baseUrl: baseOf(url), apiKey: keyFor(url, settings, setting) };
}

/** People paste the address of an API's own path. */
function baseOf(url: URL): string {
  return url.href.replace(/(\/chat\/completions|\/responses|\/messages)?\/*$/, "");
}

/** The address that is set beside a key. A key with none may go to the address that a command names. */
export function homeOf(settings: Settings, key: keyof typeof KEY_ADDRESSES): string | undefined {
  return settings[`${key}_HOME`] ?? settings[KEY_ADDRESSES[key]];
}

function keyFor(
  url: URL,
  settings: Settings,
  name: keyof typeof KEY_ADDRESSES,
): string | undefined {
  const key = settings[name];
  if (key && /[^!-~]/.test(key)) {
    throw new InputError(`${name} has a space or a character outside ASCII. Copy it again.`);
  }
  if (!key) return undefined;
  keepSecret(key);
  const home = homeOf(settings, name);
  if (home === undefined || URL.parse(home)?.origin === url.origin) return key;
  notify(
    `${name} is not sent to ${url.origin}, since the ${KEY_ADDRESSES[name]} beside it names another origin. If a key is needed, set both for that provider.`,
  );
  return undefined;
}

function wantsBreakpoints({ LLM_CACHE_BREAKPOINTS: text = "false" }: Settings): boolean {
  if (/^(true|on|1)$/i.test(text)) return true;
  if (/^(false|off|0)$/i.test(text)) return false;
  throw new InputError("LLM_CACHE_BREAKPOINTS is neither on nor off. Set it to true or false.");
}

/** The errors do not repeat the address, since it may hold a key. */
function checkBaseUrl(address: string, where: string, keySetting = "LLM_API_KEY"): URL {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new InputError(
      `${where} is no http or https URL. Give one such as http://127.0.0.1:8080/v1.`,
    );
  }
  if (url.username || url.password || /[?#]/.test(url.href)) {
    throw new InputError(
      `${where} has a login or a query in it. Remove that, and put the key in ${keySetting}.`,
    );
  }
  return url;
}

function extraBody(
  { LLM_EXTRA_BODY: text = "{}" }: Settings,
  alsoOwn: readonly string[],
): Record<string, unknown> {
  const body = parseJson(text);
  if (!isRecord(body)) {
    throw new InputError(`LLM_EXTRA_BODY is no JSON object. Write it like '{"temperature":0}'.`);
  }
  const own = [...OWN_FIELDS, ...alsoOwn].find((field) => field in body);
  if (own) throw new InputError(`LLM_EXTRA_BODY sets "${own}", which the loop decides. Remove it.`);
  return body;
}

function outputLimit(
  settings: Settings,
  url: URL,
  request: Record<string, unknown>,
  fallback?: number,
): Record<string, number> {
  const text = settings.LLM_MAX_OUTPUT_TOKENS ?? fallback?.toString();
  if (text === undefined) return {};
  if (!/^[1-9]\d{0,8}$/.test(text)) {
    throw new InputError(
      "LLM_MAX_OUTPUT_TOKENS is no positive whole number. Give one such as 4096.",
    );
  }
  if (apiFrom(settings).api) return { max_output_tokens: Number(text) };
  const thinking = thinkingLimit(request, url, Number(text));
  if (thinking && settings.LLM_MAX_OUTPUT_FIELD === undefined) return thinking;
  // OpenAI's reasoning models refuse the old name, and several other providers know only that.
  const isOpenAi = /(^|\.)(api\.openai\.com|openai\.azure\.com)$/.test(url.hostname);
  const field =
    settings.LLM_MAX_OUTPUT_FIELD ?? (isOpenAi ? "max_completion_tokens" : "max_tokens");
  if (!LIMIT_FIELDS.includes(field)) {
    throw new InputError(
      `LLM_MAX_OUTPUT_FIELD is unknown. Choose from: ${LIMIT_FIELDS.join(", ")}.`,
    );
  }
  return { [field]: Number(text) };
}
