// Strands on its Anthropic model. This folder has its own copy of the SDK, whose classes those of
// ../strands would not recognise, so it shares no code with that adapter.
import {
  Agent,
  DefaultModelRetryStrategy,
  ExponentialBackoff,
  type JSONSchema,
  tool,
} from "@strands-agents/sdk";
import { AnthropicModel, type AnthropicModelOptions } from "@strands-agents/sdk/models/anthropic";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { adaptLoop, callTool } from "../../../shared/agent/adapter.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { anthropicSettings } from "../anthropic.ts";
import { retryReporter, settingsOf } from "../settings.ts";
import { retryStrategy } from "../strands.ts";
import { messagesOf, report } from "./translation.ts";

export const abilities: readonly Ability[] = ["stream"];

export function createLoop(endpoint: Endpoint): Loop {
  return buildLoop(endpoint);
}

export function buildLoop(endpoint: Endpoint, options: AnthropicModelOptions = {}): Loop {
  const { client, maxTokens, fields: params } = anthropicSettings(endpoint);
  const usual = { modelId: endpoint.model, apiKey: client.apiKey, maxTokens, params };
  return adaptLoop(endpoint, abilities, ({ system: systemPrompt, tools: shared }) => {
    const tools = shared.map((each) =>
      tool({
        name: each.name,
        description: each.description,
        inputSchema: each.parameters as JSONSchema,
        callback: (input, { cancelSignal }) => callTool(each, input, cancelSignal),
      }),
    );
    return async (run) => {
      const { request, tally, headers, maxSteps: turns, signal: cancelSignal } = run;
      const settings = settingsOf(run);
      const { maxRetries, stallMs: timeout } = settings;
      const clientConfig = { ...client, defaultHeaders: headers, maxRetries, timeout };
      const model = new AnthropicModel({ ...usual, clientConfig, ...options });
      const agent = new Agent({
        model,
        systemPrompt,
        tools,
        printer: false,
        contextManager: false,
        retryStrategy: retryStrategy({ DefaultModelRetryStrategy, ExponentialBackoff }, settings),
      });
      const messages = messagesOf(request.messages);
      const events = agent.stream(messages, { cancelSignal, limits: { turns } });
      await report(events, tally, retryReporter(run));
    };
  });
}
