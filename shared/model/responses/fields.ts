import { type Endpoint, extraFields } from "../endpoint.ts";

/** The endpoint's further fields for a request of the Responses API, of which the provider stores nothing. */
export function responsesFields(endpoint: Endpoint): Record<string, unknown> {
  const {
    max_tokens,
    max_completion_tokens,
    include,
    input: _i,
    ...fields
  } = extraFields(endpoint);
  const included = Array.isArray(include) ? include : [];
  return {
    ...fields,
    max_output_tokens: fields.max_output_tokens ?? max_completion_tokens ?? max_tokens,
    store: false,
    include: [...new Set([...included, "reasoning.encrypted_content"])],
  };
}
