/** OpenAI's two APIs, each with the path that follows the base URL. */
export const API_PATHS = { chat: "/chat/completions", responses: "/responses" } as const;

export type Api = keyof typeof API_PATHS;

/** Where to reach a model that speaks one of OpenAI's APIs. */
export interface Endpoint {
  /** Usually ends in /v1. */
  readonly baseUrl: string;
  readonly model: string;
  readonly apiKey?: string;
  /** By default, "chat". Only a loop with the ability "responses" may be given the other. */
  readonly api?: Api;
  /** Further fields for every request body, such as an output limit. */
  readonly body?: Readonly<Record<string, unknown>>;
  /** Marks prompts with `cache_control`, for a provider that caches only what is marked. Chat only. */
  readonly breakpoints?: boolean;
}

/** The endpoint's further fields, without those that a loop must set itself. */
export function extraFields({ body = {} }: Endpoint): Record<string, unknown> {
  const { messages: _m, tools: _t, stream: _s, stream_options: _o, ...fields } = body;
  return fields;
}

/** Carries a run's key, by which the gateway tells conversations apart. Providers ignore it. */
export const CONVERSATION_HEADER = "x-loop-bench-conversation";
