import { currentTurn, type Script, type ScriptRequest } from "../agent/script.ts";
import { cycle } from "../random.ts";
import { isRecord } from "../text/strings.ts";
import { SEARCH_TOOL } from "../tools/search.ts";
import { ASK_SYSTEM_PROMPT } from "./ask.ts";
import { exampleOf } from "./example.script.ts";

const ANSWER = "This is a simulated reply. No model has read the request.";

/** For anyone's agent: calls one of its tools in each turn, and then answers in its format. */
export const anyAgentScript: Script = (request) => {
  const { system, tools, responseFormat } = request;
  const searches = tools.some(({ name }) => name === SEARCH_TOOL);
  if (system === ASK_SYSTEM_PROMPT || searches) return undefined;

  const tool = nextTool(request);
  if (tool) {
    const args = exampleOf(tool.parameters);
    return { calls: [{ name: tool.name, args: isRecord(args) ? args : {} }] };
  }
  const { type, json_schema: format } = isRecord(responseFormat) ? responseFormat : {};
  if (isRecord(format)) return { text: JSON.stringify(exampleOf(format.schema)) };
  return { text: type === "json_object" ? JSON.stringify({ answer: ANSWER }) : ANSWER };
};

function nextTool(request: ScriptRequest): ScriptRequest["tools"][number] | undefined {
  const { tools, messages, toolChoice } = request;
  if (tools.length === 0 || toolChoice === "none") return undefined;
  const forced = isRecord(toolChoice) && isRecord(toolChoice.function) && toolChoice.function.name;
  if (forced) return tools.find(({ name }) => name === forced);
  // An agent that always demands a call ends through one of its tools, so each gets its turn.
  if (toolChoice === "required") return cycle(tools, currentTurn(request).results.length);
  // Some agents put a reminder after a result, so the turn is not told by the latest user message.
  const sinceReply = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  if (sinceReply.some(({ role }) => role === "tool")) return undefined;
  return cycle(tools, messages.filter(({ role }) => role === "tool").length);
}
