// A loop of one's own, on plain fetch. Try: loop-bench run --quick --loops handwritten,./my-loop.ts
import type { Ability, Endpoint, Loop, Message } from "agent-loop-bench";
import { adaptLoop, callTool } from "agent-loop-bench";

export const abilities: Ability[] = ["plain", "parallelCalls"];

export function createLoop(endpoint: Endpoint): Loop {
  const { baseUrl, model, apiKey = "none", body } = endpoint;
  const auth = { authorization: `Bearer ${apiKey}`, "content-type": "application/json" };
  return adaptLoop(endpoint, abilities, (spec) => async (run) => {
    const { request, tally, maxSteps, signal } = run;
    const tools = spec.tools.map((tool) => ({ type: "function", function: tool }));
    const messages = [{ role: "system", content: spec.system }, ...request.messages.map(toWire)];
    const ask = { ...body, model, messages, ...(tools.length > 0 && { tools }) };
    const post = { method: "POST", headers: { ...auth, ...run.headers }, signal };

    while (!tally.answered && tally.modelCalls < maxSteps) {
      tally.step();
      const url = `${baseUrl}/chat/completions`;
      const response = await fetch(url, { ...post, body: JSON.stringify(ask) });
      const json = await response.text();
      if (!response.ok) throw new Error(`${response.status}: ${json}`);
      const { choices, usage: used } = JSON.parse(json);
      const { content, tool_calls }: WireReply = choices[0].message;
      const toolCalls = (tool_calls ?? []).map((call) => ({ id: call.id, ...call.function }));
      const cacheRead = used?.prompt_tokens_details?.cached_tokens;
      const usage = { input: used?.prompt_tokens, output: used?.completion_tokens, cacheRead };
      const reply = tally.reply({ text: content ?? "", toolCalls, usage });

      const results = toolCalls.map(async ({ id, name, arguments: args }) => {
        try {
          const tool = spec.tools.find((each) => each.name === name);
          if (!tool) throw new Error(`there is no tool named ${name}`);
          return tally.result(id, await callTool(tool, JSON.parse(args), signal));
        } catch (error) {
          return tally.result(id, String(error), true);
        }
      });
      messages.push(...[reply, ...(await Promise.all(results))].map(toWire));
    }
  });
}

interface WireReply {
  content: string | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

function toWire(message: Message): object {
  const { role, text: content } = message;
  if (role === "tool") return { role, content, tool_call_id: message.callId };
  if (role === "user" || message.toolCalls.length === 0) return { role, content };
  const calls = message.toolCalls.map(({ id, ...f }) => ({ id, type: "function", function: f }));
  return { role, content, tool_calls: calls };
}
