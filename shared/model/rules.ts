// What a provider can be asked to enforce in a reply, which a weak model would not keep by itself.
import type { Api } from "./endpoint.ts";

export interface ReplyRules {
  /** The reply to a user's message calls a tool. */
  readonly beginsWithTool?: boolean;
  /** The reply is JSON of this schema. */
  readonly form?: { readonly name: string; readonly schema: Readonly<Record<string, unknown>> };
  /** A loop sets this when the provider refuses or ignores the rules, and no run that shares them asks again. */
  isRefused?: boolean;
}

/** The fields of a request that ask for the rules. */
export function ruleFields(
  { beginsWithTool, form }: ReplyRules,
  api: Api,
): Record<string, unknown> {
  const format = form && { ...form, strict: true };
  return {
    ...(beginsWithTool && { tool_choice: "required" }),
    ...(format &&
      (api === "chat"
        ? { response_format: { type: "json_schema", json_schema: format } }
        : { text: { format: { type: "json_schema", ...format } } })),
  };
}
