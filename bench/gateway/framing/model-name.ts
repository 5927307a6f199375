// What a model's name tells of it. Routers and clouds put their own words around the name.

export interface ModelName {
  readonly maker: "openai" | "anthropic" | "deepseek" | "unknown";
  /** At OpenAI this is "gpt" or "o". At Anthropic it is a word such as "sonnet". */
  readonly line: string;
  /** It is 4.5 for claude-sonnet-4-5, 4 for gpt-4o and 3 for o3-mini. */
  readonly version: number;
}

const UNKNOWN: ModelName = { maker: "unknown", line: "", version: 0 };
/** A name without a number, such as a preview's, is taken for a recent model. */
const UNNUMBERED_VERSION = 5;

export function readModelName(model: string): ModelName {
  const name = model.slice(0, 200).toLowerCase();
  const claude = /(?<![a-z])claude-(.*)/.exec(name)?.[1];
  if (claude !== undefined) {
    const [, major, minor = 0] = /(?<!\d)(\d)(?:[-.](\d))?(?!\d)/.exec(claude) ?? [];
    const version = major ? Number(`${major}.${minor}`) : UNNUMBERED_VERSION;
    return { maker: "anthropic", line: /[a-z]+/.exec(claude)?.[0] ?? "", version };
  }
  // Azure spells GPT-3.5 as gpt-35.
  const gpt = /gpt-(\d)(?:\.?(\d))?/.exec(name);
  if (gpt) return { maker: "openai", line: "gpt", version: Number(`${gpt[1]}.${gpt[2] ?? 0}`) };
  const reasoner = /(?:^|[/:])o(\d)(?![^-:])/.exec(name);
  if (reasoner) return { maker: "openai", line: "o", version: Number(reasoner[1]) };
  return name.includes("deepseek") ? { ...UNKNOWN, maker: "deepseek" } : UNKNOWN;
}
