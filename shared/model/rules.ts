// What a provider can be asked to enforce in a reply, which a weak model would not keep by itself.
import { isRecord, parseJson } from "../text/strings.ts";
import type { Api } from "./endpoint.ts";
import type { RawReply } from "./reply.ts";

export interface Form {
  readonly name: string;
  readonly schema: Readonly<Record<string, unknown>>;
}

export interface ReplyRules {
  /** The reply to a user's message calls a tool: this one, if the provider lets the model evade that. */
  readonly firstTool?: Form;
  /** The reply is JSON of this schema. */
  readonly form?: Form;
  /**
   * A loop sets this when a reply lacks the call, and then asks for the tool's arguments as structured
   * output. llama.cpp lets a model write up to its output limit before a required call, and Ollama ignores the field.
   */
  isEvaded?: boolean;
  /** A loop sets this when the provider refuses or ignores the rules, and no run that shares them asks again. */
  isRefused?: boolean;
}

/** The fields of a request that ask for the rules. */
export function ruleFields(
  { firstTool, form, isEvaded }: ReplyRules,
  api: Api,
): Record<string, unknown> {
  const asked = isEvaded ? firstTool : form;
  const format = asked && { ...asked, strict: true };
  return {
    ...(firstTool && !isEvaded && { tool_choice: "required" }),
    ...(format &&
      (api === "chat"
        ? { response_format: { type: "json_schema", json_schema: format } }
        : { text: { format: { type: "json_schema", ...format } } })),
  };
}

/** Makes the call of a reply that was asked for the tool's arguments, and holds them. */
export function withCallMade(raw: RawReply, rules: ReplyRules | undefined): RawReply {
  if (!rules?.isEvaded || !rules.firstTool || raw.toolCalls.length > 0) return raw;
  const args = parseJson(raw.text);
  if (!isRecord(args)) return raw;
  const call = { id: "", name: rules.firstTool.name, arguments: JSON.stringify(args) };
  // The provider's own fields would send the text back in place of the call.
  return { ...raw, text: "", toolCalls: [call], extra: undefined };
}
