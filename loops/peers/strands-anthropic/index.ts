// Strands on its Anthropic model. This folder has its own copy of the SDK, whose classes those of
// ../strands would not recognise, so it shares no code with that adapter.
import { Agent, type JSONSchema, tool } from "@strands-agents/sdk";
import { AnthropicModel, type AnthropicModelOptions } from "@strands-agents/sdk/models/anthropic";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { adaptLoop, callTool } from "../../../shared/agent/adapter.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { anthropicSettings } from "../anthropic.ts";
import { messagesOf, report } from "./translation.ts";

export const abilities: readonly Ability[] = ["stream"];

export function createLoop(endpoint: Endpoint): Loop {
  return buildLoop(endpoint);
}

export function buildLoop(endpoint: Endpoint, options: AnthropicModelOptions = {}): Loop {
  const { client, maxTokens, fields: params } = anthropicSettings(endpoint);
  const settings = { modelId: endpoint.model, apiKey: client.apiKey, maxTokens, params };
  return adaptLoop(endpoint, abilities, ({ system: systemPrompt, tools: shared }) => {
    const tools = shared.map((each) =>
      tool({
        name: each.name,
        description: each.description,
        inputSchema: each.parameters as JSONSchema,
        callback: (input, { cancelSignal }) => callTool(each, input, cancelSignal),
      }),
    );
    return async ({ request, tally, headers, maxSteps: turns, signal: cancelSignal }) => {
      const clientConfig = { ...client, defaultHeaders: headers };
      const model = new AnthropicModel({ ...settings, clientConfig, ...options });
      const agent = new Agent({
        model,
        systemPrompt,
        tools,
        printer: false,
        contextManager: false,
      });
      const messages = messagesOf(request.messages);
      await report(agent.stream(messages, { cancelSignal, limits: { turns } }), tally);
    };
  });
}
