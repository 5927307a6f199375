// The environment in which a user's code runs: its model calls lead to the gateway, and nothing
// reports to a framework's host.

import { DUMMY_KEY } from "../../core/settings.ts";

export const NO_REPORTING: Readonly<Record<string, string>> = {
  LANGSMITH_TRACING: "false",
  LANGSMITH_TRACING_V2: "false",
  LANGCHAIN_TRACING: "false",
  LANGCHAIN_TRACING_V2: "false",
  LANGGRAPH_CLI_NO_ANALYTICS: "1",
  LANGSMITH_CONTROL_PLANE_API_KEY: "", // With any key, even a dummy, `langgraph dev` reports its use.
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  LOGFIRE_SEND_TO_LOGFIRE: "false",
  LANGFUSE_TRACING_ENABLED: "false",
  CREWAI_DISABLE_TELEMETRY: "true",
  CREWAI_TRACING_ENABLED: "false",
  AGNO_TELEMETRY: "false",
  HAYSTACK_TELEMETRY_ENABLED: "false",
  MASTRA_TELEMETRY_DISABLED: "1",
  DO_NOT_TRACK: "1",
  ANONYMIZED_TELEMETRY: "false",
  NEXT_TELEMETRY_DISABLED: "1",
  OTEL_SDK_DISABLED: "true",
  DD_TRACE_ENABLED: "false",
  DD_LLMOBS_ENABLED: "false",
  DD_PROFILING_ENABLED: "false",
  DD_RUNTIME_METRICS_ENABLED: "false",
  DD_REMOTE_CONFIGURATION_ENABLED: "false",
  DD_INSTRUMENTATION_TELEMETRY_ENABLED: "false",
  SENTRY_DSN: "",
  // These would fetch a price list, look for an update, or install into the user's own packages.
  LITELLM_LOCAL_MODEL_COST_MAP: "True",
  LANGGRAPH_NO_VERSION_CHECK: "1",
  npm_config_update_notifier: "false",
  pnpm_config_verify_deps_before_run: "false",
  UV_NO_SYNC: "1",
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
