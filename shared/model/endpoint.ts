/** Where to reach a model that speaks OpenAI chat completions. */
export interface Endpoint {
  /** Usually ends in /v1. */
  readonly baseUrl: string;
  readonly model: string;
  readonly apiKey?: string;
  /** Further fields for every request body, such as an output limit. */
  readonly body?: Readonly<Record<string, unknown>>;
}

/** Carries a run's key, by which the gateway tells conversations apart. Providers ignore it. */
export const CONVERSATION_HEADER = "x-loop-bench-conversation";
