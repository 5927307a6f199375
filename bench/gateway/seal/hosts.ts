// Which hosts an agent may reach, and which of its requests are meant for a model.

import type { IncomingMessage } from "node:http";
import { hostname } from "node:os";

/** The keys are names or addresses, in which `*` stands for any text. One on loopback may have a port. */
export type HostRules = Readonly<Record<string, "allow" | "block" | "replay">>;

/** These are also how the names of the providers' variables and hosts begin. */
export const PROVIDERS: readonly string[] = (
  "openai anthropic claude llm gemini bedrock openrouter litellm ai_gateway portkey deepseek " +
  "dashscope bailian moonshot zhipuai mistral groq xai together fireworks cerebras cohere " +
  "perplexity nvidia voyage hf huggingfacehub ollama vllm deepinfra sambanova replicate watsonx"
).split(" ");

/** No name under .invalid exists, so only the seal can answer for these. */
export const GATEWAY_STAND_IN = "http://gateway.loop-bench.invalid";
export const TELEMETRY_STAND_IN = "http://telemetry.loop-bench.invalid";

/** Their other paths, such as that of embeddings, are recorded and played as the gateway's own are. */
export const USUAL_PROVIDERS: readonly string[] = ["api.openai.com", "api.anthropic.com"];

const LOOPBACK = String.raw`(.*\.)?localhost|(::ffff:)?127(\.\d+){3}|0\.0\.0\.0|::1?|`;
/** The paths of our three protocols, under whichever prefix a provider gives them. */
const MODEL_PATH = /\/chat\/completions$|(?<=\/(?:v1|openai))\/responses(?:\/input_tokens)?$/;
const ANTHROPIC_PATH = /\/messages(?:\/count_tokens)?$/;

export class Hosts {
  /**
   * Matches each "host:port" to which an agent connects by itself. The hooks in Node and Python read
   * this pattern, so it keeps to what both languages understand.
   */
  readonly direct: RegExp;
  readonly #models: RegExp;
  readonly #replayed: RegExp;
  readonly #rules: (readonly [RegExp, HostRules[string]])[];

  /** `modelUrls` are the providers that the agent's settings name. */
  constructor(rules: HostRules, modelUrls: readonly string[] = []) {
    const all: HostRules = { ...rules, [new URL(TELEMETRY_STAND_IN).host]: "block" };
    // The longest name wins, so a host can be an exception to a pattern.
    const names = Object.keys(all)
      .filter((name) => !isLoopback(withoutPort(name)))
      .sort((a, b) => b.length - a.length);
    this.#rules = names.map((name) => [whole(patternOf(name)), all[name] ?? "block"]);
    const allowed = names.reduceRight(
      (shorter, name) =>
        all[name] === "allow"
          ? `${patternOf(name)}|${shorter}`
          : `(?!${patternOf(name)}:\\d*$)(${shorter})`,
      patternOf(hostname()),
    );
    const models = [
      `(.*[.-])?(${PROVIDERS.join("|")})([.-].*)?:(80|443)`,
      ...[GATEWAY_STAND_IN, ...modelUrls].map((url) => {
        const [host, port] = targetOf(new URL(url));
        return `(${isLoopback(host) ? LOOPBACK : patternOf(host)}):${port}`;
      }),
    ].join("|");
    this.#models = whole(models);
    const replayed = Object.keys(all).flatMap((name) => {
      const host = withoutPort(name);
      if (all[name] !== "replay" || !isLoopback(host)) return [];
      return `(${LOOPBACK})${name.slice(host.length) || ":\\d+"}`;
    });
    this.#replayed = whole(replayed.join("|"));
    // A provider stays behind the seal even where it is allowed, so that no model call goes uncounted.
    this.direct = whole(`(?!(${[models, ...replayed].join("|")})$)(${LOOPBACK}|${allowed}):\\d*`);
  }

  isDirect(url: URL): boolean {
    return this.direct.test(targetOf(url).join(":"));
  }

  ruleFor(url: URL): HostRules[string] | undefined {
    const [host, port] = targetOf(url);
    if (isLoopback(host)) return this.#replayed.test(`${host}:${port}`) ? "replay" : "allow";
    return this.#rules.find(([name]) => name.test(host))?.[1];
  }

  /** Gives the gateway's own path for a request in one of our protocols. */
  modelPathOf(url: URL, { method, headers }: IncomingMessage): string | undefined {
    const isProvider = this.#models.test(targetOf(url).join(":"));
    if (method === "GET" && isProvider && url.pathname.endsWith("/models")) return "/v1/models";
    // Services for mail and chat have a /messages too.
    const isAnthropic = isProvider || "anthropic-version" in headers;
    const [path] =
      MODEL_PATH.exec(url.pathname) ??
      (isAnthropic ? ANTHROPIC_PATH.exec(url.pathname) : null) ??
      [];
    return method === "POST" && path ? `/v1${path}` : undefined;
  }
}

export function withoutPort(name: string): string {
  return name.replace(/^([^:]+):\d+$/, "$1");
}

export function isLoopback(host: string): boolean {
  return IS_LOOPBACK.test(host);
}

export function targetOf({ hostname, port, protocol }: URL): [host: string, port: string] {
  return [hostname.replace(/[[\]]|\.$/g, ""), port || (protocol === "https:" ? "443" : "80")];
}

const IS_LOOPBACK = whole(LOOPBACK);

function patternOf(name: string): string {
  return name.replace(/[^\w:-]/g, (sign) => (sign === "*" ? ".*" : `\\${sign}`));
}

function whole(pattern: string): RegExp {
  return new RegExp(`^(?:${pattern})$`, "i");
}
