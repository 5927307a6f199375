import { claudeFraming } from "./claude.ts";
import { DEEPSEEK } from "./deepseek.ts";
import type { Framing } from "./framing.ts";
import { readModelName } from "./model-name.ts";
import { openAiFraming } from "./openai.ts";
import { PLAIN } from "./plain.ts";

/** `path` is the protocol's, since OpenAI frames tools differently on its two. */
export function framingOf(name: string, path: string): Framing {
  const model = readModelName(name);
  switch (model.maker) {
    case "openai":
      return openAiFraming(model, name, path);
    case "anthropic":
      return claudeFraming(model);
    case "deepseek":
      return DEEPSEEK;
    case "unknown":
      return PLAIN;
  }
}
