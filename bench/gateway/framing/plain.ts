// The framing of a model of no known family. It is the same on every protocol, so they compare.
import { canonicalJson } from "../../../shared/text/strings.ts";
import { USUAL_MEDIA } from "../media.ts";
import { digest, encryptedTokens } from "./blocks.ts";
import type { Framing } from "./framing.ts";

export const PLAIN: Framing = {
  tools: (tools) => [{ text: tools.length > 0 ? canonicalJson(tools) : "", extraTokens: 1 }],
  head: ({ role, content: _content, encrypted_reasoning: encrypted, ...fields }) => ({
    text: Object.keys(fields).length > 0 ? `${role} ${canonicalJson(fields)}` : role,
    extraTokens: 1 + encryptedTokens(encrypted),
    identity: digest(encrypted),
  }),
  steering: () => ({ text: "", extraTokens: 0 }),
  keepsReasoning: true,
  sortsKeys: true,
  partTokens: 1,
  closingTokens: () => 0,
  contextTokens: 128_000,
  media: USUAL_MEDIA,
};
