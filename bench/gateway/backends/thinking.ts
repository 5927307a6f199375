// On Bailian, `max_tokens` limits the answer alone for most models, and their reasoning is billed on top.
// The names below follow its reference for chat completions.

type Fields = Readonly<Record<string, unknown>>;

/** The longest reasoning that Bailian documents for any model. */
const LONGEST_REASONING = 262_144;
/** Some models refuse a larger budget. */
const MAX_BUDGET = 32_768;

/** These names tell Bailian even behind a proxy. Those of open models do not. */
const BAILIAN_NAME = /^(qwen|qwq|qvq)[\w.-]*-(max|plus|flash|turbo|thinking)\b[\w.-]*$/;
const ALWAYS_THINKS = /thinking|^(qwq|qvq)/i;
const THINKS_ONLY_IF_ASKED = /^qwen(-|2|3-max)|coder|instruct|^kimi-k2\.[56]|deepseek-v3/i;
const MAX_TOKENS_COVERS_REASONING = /^(deepseek-v4|glm-5\.3)/i;
const TAKES_WHOLE_LIMIT =
  /^(qwen(3\.[5-9]|[4-9][\d.]*)-(plus|flash)|qwen(3\.[7-9]|[4-9][\d.]*)-max|kimi-k(2\.[5-9]|[3-9])|(zhipu\/)?glm-[5-9]|minimax-m(2\.[5-9]|[3-9]))/i;
const TAKES_NO_BUDGET = /^(qwq|qvq|kimi-k3|kimi\/|zhipu\/)|minimax|deepseek-r1|^step/i;

/**
 * The fields that hold reasoning and answer to `limit`, or undefined where `max_tokens` does that.
 * Half is the budget for reasoning, since Bailian refuses one that leaves no room for the answer.
 * The budget also bounds a LangChain model, which sends every limit as `max_tokens`.
 */
export function thinkingLimit(
  request: Fields,
  url: URL,
  limit: number,
): Record<string, number> | undefined {
  // A budget of the user's own adds to `max_tokens`, and may be more than the limit.
  if ("thinking_budget" in request) return undefined;
  if (!thinksApart(request, url.hostname.endsWith(".aliyuncs.com"))) return undefined;
  const model = String(request.model);
  // Bailian refuses a budget beside an effort.
  const takesBudget = !TAKES_NO_BUDGET.test(model) && !request.reasoning_effort && limit > 1;
  return {
    ...(!TAKES_WHOLE_LIMIT.test(model) && { max_tokens: limit }),
    max_completion_tokens: limit,
    ...(takesBudget && { thinking_budget: Math.min(Math.floor(limit / 2), MAX_BUDGET) }),
  };
}

/** The most reasoning that a request of chat completions allows beyond its output limit. */
export function reasoningBeyondLimit(request: Fields): number {
  const { max_completion_tokens: whole, thinking_budget: budget } = request;
  const model = String(request.model);
  if (!thinksApart(request, false) || (whole && TAKES_WHOLE_LIMIT.test(model))) return 0;
  const isBounded = typeof budget === "number" && budget > 0 && !TAKES_NO_BUDGET.test(model);
  return isBounded ? budget : LONGEST_REASONING;
}

function thinksApart(request: Fields, atBailian: boolean): boolean {
  const { enable_thinking: asked, thinking_budget: budget, reasoning_effort: effort } = request;
  const model = String(request.model);
  // A server that takes Bailian's fields is assumed to count as Bailian does.
  const isBailian = atBailian || BAILIAN_NAME.test(model) || asked === true || budget != null;
  if (!isBailian || MAX_TOKENS_COVERS_REASONING.test(model)) return false;
  if (asked === true || ALWAYS_THINKS.test(model)) return true;
  return asked !== false && effort !== "none" && !THINKS_ONLY_IF_ASKED.test(model);
}
