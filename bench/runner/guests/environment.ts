// The environment in which a user's code runs: its model calls lead to the gateway, and nothing
// reports to a framework's host.

import type { Settings } from "../../core/settings.ts";

/** It is too plain to be taken for a secret, which would be struck from what is printed. */
const DUMMY_KEY = "dummy-key";

const PROVIDERS =
  "OPENAI ANTHROPIC CLAUDE LLM GEMINI GOOGLE_GENERATIVE_AI GOOGLE_API BEDROCK AZURE_AI AZURE_API " +
  "OPENROUTER LITELLM AI_GATEWAY PORTKEY DEEPSEEK DASHSCOPE MOONSHOT ZHIPUAI MISTRAL GROQ XAI " +
  "TOGETHER FIREWORKS CEREBRAS COHERE PERPLEXITY NVIDIA VOYAGE HF HUGGINGFACEHUB OLLAMA";
const MODEL_KEY = new RegExp(`(^|_)(${PROVIDERS.replaceAll(" ", "|")})(_|$)`, "i");
const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD)(_|$)/i;
/** OpenAI, Anthropic and most that imitate them start their keys so. */
const KEY_FORM = /^(Bearer )?sk-[\w-]{8,}$/;

const NO_REPORTING = {
  LANGSMITH_TRACING: "false",
  LANGSMITH_TRACING_V2: "false",
  LANGCHAIN_TRACING: "false",
  LANGCHAIN_TRACING_V2: "false",
  LANGGRAPH_CLI_NO_ANALYTICS: "1",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  LOGFIRE_SEND_TO_LOGFIRE: "false",
  LANGFUSE_TRACING_ENABLED: "false",
  CREWAI_DISABLE_TELEMETRY: "true",
  CREWAI_TRACING_ENABLED: "false",
  AGNO_TELEMETRY: "false",
  HAYSTACK_TELEMETRY_ENABLED: "false",
  MASTRA_TELEMETRY_DISABLED: "1",
  DO_NOT_TRACK: "1",
};

/** What the SDKs of OpenAI and Anthropic read. The first takes `/v1` in its URL, and the second adds it. */
export function leadingTo(baseUrl: string, key = DUMMY_KEY): Record<string, string> {
  const root = baseUrl.replace(/\/v1\/?$/, "");
  return {
    OPENAI_BASE_URL: baseUrl,
    OPENAI_API_BASE: baseUrl,
    OPENAI_API_KEY: key,
    ANTHROPIC_BASE_URL: root,
    ANTHROPIC_API_URL: root,
    ANTHROPIC_API_KEY: key,
  };
}

export function agentEnvironment(user: Settings, dotEnv: Settings, baseUrl: string): Settings {
  const direct = [user.no_proxy ?? user.NO_PROXY, "127.0.0.1,localhost"].filter(Boolean).join();
  return {
    ...withoutModelKeys(user, dotEnv),
    ...NO_REPORTING,
    ...leadingTo(baseUrl),
    NO_PROXY: direct,
    no_proxy: direct,
  };
}

/**
 * `dotEnv` is what the agent may load for itself. Such loaders leave a variable alone that is set
 * already, so its keys get a dummy too.
 */
export function withoutModelKeys(user: Settings, dotEnv: Settings): Settings {
  const all = [...Object.entries(dotEnv), ...Object.entries(user)];
  const isKey = ([name, value = ""]: (typeof all)[number]): boolean =>
    KEY_FORM.test(value) || (value !== "" && MODEL_KEY.test(name) && SECRET_NAME.test(name));
  const keys = all.filter(isKey).flatMap(([, value = ""]) => (value.length >= 16 ? value : []));
  const dummies = all.flatMap((entry) => {
    const [name, value = ""] = entry;
    const safe = isKey(entry)
      ? DUMMY_KEY
      : keys.reduce((rest, key) => rest.replaceAll(key, DUMMY_KEY), value);
    return safe === value ? [] : [[name, safe]];
  });
  return { ...user, ...Object.fromEntries(dummies) };
}

/** The values that an agent's log must not show. */
export function secretsIn(env: Settings): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) => [
    ...(SECRET_NAME.test(name) || KEY_FORM.test(value) ? [value] : []),
    ...(URL.parse(value)?.password ? [`:${URL.parse(value)?.password}@`] : []),
  ]);
}
