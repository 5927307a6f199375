// What stands in for the user's settings: dummies for model keys and cloud credentials, the gateway
// for a provider, and nothing for a host that collects traces.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DUMMY_KEY, KEY_START, type Settings } from "../../core/settings.ts";
import {
  GATEWAY_STAND_IN,
  isLoopback,
  PROVIDERS,
  TELEMETRY_STAND_IN,
  targetOf,
} from "../../gateway/seal/hosts.ts";
import { leadingTo, NO_REPORTING } from "./environment.ts";

const CLOUDS =
  "aws azure arm google gcp gcloud cloudsdk vertex vertexai vercel cloudflare alibaba aliyun oci " +
  "ibm databricks digitalocean";
const TRACERS =
  "otel dd datadog braintrust langsmith langchain langfuse logfire helicone phoenix_collector arize " +
  "traceloop wandb sentry honeycomb";
const namedFor = (...names: string[]): RegExp =>
  new RegExp(`(^|_)(${names.join("|").replaceAll(" ", "|")})(_|$)`, "i");
const MODELS = [...PROVIDERS, "model ai gpt inference co_api"];
const [PROVIDER, TRACER] = [namedFor(...MODELS), namedFor(TRACERS)];
const OWNER = namedFor(...MODELS, CLOUDS, TRACERS);
/** A provider's base URL usually has such a path, whatever its variable is called. */
const MODEL_PATH = /\/(v1|chat\/completions)\/?$/;
const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)(_|$)/i;
const KEY = new RegExp(`^(Bearer )?${KEY_START}[\\w-]{8,}$`);
const KEY_IN_TEXT = new RegExp(`\\b${KEY_START}(?=[\\w-]*\\d)[\\w-]{16,}`, "g");
/** A line of a settings file, even one that is commented out. A quoted value may span lines. */
const ASSIGNMENT =
  /^([ \t#]*(?:export[ \t]+)?)(\w+)(?:[ \t]*=|: )[ \t]*("[^"]*"|'[^']*'|.*?(?=[ \t]+#|$))/gm;
/** Google's clients refuse to start unless their credentials have this form. */
const GOOGLE_FILE = join(import.meta.dirname, "dummy-google-credentials.json");

export interface UserSettings {
  /** The environment. */
  readonly own: Settings;
  /** The settings files that an agent may load, with the nearest first. */
  readonly loaded: readonly Settings[];
  readonly others: readonly Settings[];
}

export class Dummies {
  /** The values that nothing may print or store. */
  readonly secrets: readonly string[];
  /** The providers that the settings name. */
  readonly modelUrls: readonly string[];
  readonly #settings: UserSettings;
  readonly #kept: readonly string[];
  readonly #keys: readonly string[];

  /** The variables in `kept` get no stand-in. */
  constructor(settings: UserSettings, kept: readonly string[] = []) {
    const entries = [settings.own, ...settings.loaded, ...settings.others].flatMap((one) =>
      Object.entries(one).map(([name, value = ""]) => [name, value] as const),
    );
    const valuesOf = (test: (name: string, value: string) => boolean): string[] =>
      entries.filter(([name, value]) => test(name, value)).map(([, value]) => value);
    this.#settings = settings;
    this.#kept = kept;
    this.#keys = valuesOf(
      (name, value) => isKey(name, value) && value.length >= 16 && !/^[./]/.test(value),
    );
    this.modelUrls = valuesOf(
      (name, value) =>
        isUrl(value) &&
        (PROVIDER.test(name) ||
          (MODEL_PATH.test(value) && isLoopback(targetOf(new URL(value))[0]))),
    );
    this.secrets = [
      ...valuesOf((name, value) => SECRET_NAME.test(name) || KEY.test(value)),
      ...entries.flatMap(([, value]) => URL.parse(value)?.password || []).map((one) => `:${one}@`),
    ];
  }

  /** A loader of settings files leaves a variable alone that is set, so theirs get a dummy too. */
  environment(): Settings {
    const { own, loaded } = this.#settings;
    const dummies = [own, ...loaded].toReversed().flatMap((settings) =>
      Object.entries(settings).flatMap(([name, value = ""]) => {
        const standIn = this.#standIn(name, value);
        return standIn === value && settings !== own ? [] : [[name, standIn]];
      }),
    );
    return Object.fromEntries(dummies);
  }

  /** Each variable that the agent may read, with its value if that is a secret. */
  get variables(): Record<string, string | null> {
    const { own, loaded } = this.#settings;
    const entries = [own, ...loaded].toReversed().flatMap((one) => Object.entries(one));
    return Object.fromEntries(
      entries.flatMap(([name, value]) =>
        value ? [[name, SECRET_NAME.test(name) ? value : null]] : [],
      ),
    );
  }

  /** The names of the variables whose values give way to a dummy. */
  get replaced(): string[] {
    const { own, loaded } = this.#settings;
    const entries = [own, ...loaded].flatMap((one) => Object.entries(one));
    const names = entries.flatMap(([name, value = ""]) =>
      this.#standIn(name, value) === DUMMY_KEY ? name : [],
    );
    return [...new Set(names)];
  }

  /** For a loader that overrides the environment, the file itself must hold the dummies. */
  inSettingsFile(text: string): string {
    const replaced = text.replace(
      ASSIGNMENT,
      (line, start: string, name: string, written: string) => {
        // The run sets these anew for each process.
        if (/^((https?|all|no)_proxy|PORT)$/i.test(name) && !this.#kept.includes(name)) return "";
        const value = written.replace(/^(["'])(.*)\1$/s, "$2");
        const standIn = this.#standIn(name, value);
        return standIn === value ? line : `${start}${name}='${standIn}'`;
      },
    );
    return replaced.replace(/#.*/g, (comment) => this.inText(comment));
  }

  inText(text: string): string {
    if (/"type":\s*"(service_account|authorized_user)"/.test(text) && /^\s*\{/.test(text)) {
      return JSON.stringify(JSON.parse(readFileSync(GOOGLE_FILE, "utf8")));
    }
    return this.#keys
      .reduce((rest, key) => rest.replaceAll(key, DUMMY_KEY), text)
      .replace(KEY_IN_TEXT, DUMMY_KEY)
      .replace(/(?<=\b(?:Account|SharedAccess)Key=)[\w+/=]{40,}/g, btoa(DUMMY_KEY));
  }

  #standIn(name: string, value: string): string {
    if (this.#kept.includes(name) || value === "") return value;
    const fixed = { ...NO_REPORTING, ...leadingTo(`${GATEWAY_STAND_IN}/v1`) }[name];
    if (fixed !== undefined) return fixed;
    if (name === "GOOGLE_APPLICATION_CREDENTIALS") return GOOGLE_FILE;
    // A collector on loopback would pass the load on to the real service.
    if (TRACER.test(name) && isUrl(value)) return TELEMETRY_STAND_IN;
    if (/^OTEL_.*_HEADERS$/.test(name)) return `authorization=${DUMMY_KEY}`;
    return isKey(name, value) && !value.startsWith("{") ? DUMMY_KEY : this.inText(value);
  }
}

export function isTracers(name: string): boolean {
  return TRACER.test(name);
}

/** A name such as LLM_COST_PER_TOKEN, AWS_S3_KEY_PREFIX or AZURE_KEY_VAULT_URL holds no key. */
function isKey(name: string, value: string): boolean {
  const isPlain = isUrl(value) || /^([\d._e-]{0,12}|true|false)$/i.test(value);
  const isNamed =
    /(KEY(_ID)?|TOKEN|SECRET|PASSWORD)$/i.test(name) ||
    (SECRET_NAME.test(name) && /^(?=.*[\dA-Z]).{16}/.test(value));
  return KEY.test(value) || (OWNER.test(name) && isNamed && !isPlain);
}

function isUrl(value: string): boolean {
  return /^https?:\/\//.test(value) && URL.canParse(value);
}
