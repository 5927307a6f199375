// Between the contract's messages and events, and those of the OpenAI Agents SDK.
import {
  type AgentInputItem,
  assistant,
  type ModelRequest,
  type ModelResponse,
  OpenAIChatCompletionsModel,
  type ResponseStreamEvent,
} from "@openai/agents";
import type OpenAI from "openai";
import { Twins } from "../../../shared/agent/adapter.ts";
import type { Tally } from "../../../shared/agent/tally.ts";
import { readUsage } from "../../../shared/model/wire.ts";
import { isRecord, parseJson } from "../../../shared/text/strings.ts";

/** The SDK marks no result as a failure. These are the openings of its own words for one. */
const FAILURE = /^(An error occurred while|Tool '.*' (not found|timed out after))/;

export const twins = new Twins<AgentInputItem[]>((message, name) => {
  const { role, text } = message;
  if (role === "user") return [{ role, content: text }];
  if (role === "tool") {
    const { callId } = message;
    return [{ type: "function_call_result", callId, name, status: "completed", output: text }];
  }
  const calls = message.toolCalls.map(
    ({ id, ...call }) =>
      ({ type: "function_call", callId: id, name: call.name, arguments: call.arguments }) as const,
  );
  return text ? [assistant(text), ...calls] : calls;
});

/** The SDK has no hook around a model call, so its model reports, and changes nothing. */
export class ReportingModel extends OpenAIChatCompletionsModel {
  readonly #tally: Tally;

  constructor(client: OpenAI, model: string, tally: Tally) {
    super(client, model);
    this.#tally = tally;
  }

  override async getResponse(request: ModelRequest): Promise<ModelResponse> {
    this.#reportStep(request);
    const response = await super.getResponse(request);
    const { usage, choices } = response.providerData as OpenAI.ChatCompletion;
    this.#reportReply(response.output, usage, choices[0]?.finish_reason);
    return response;
  }

  override async *getStreamedResponse(request: ModelRequest): AsyncIterable<ResponseStreamEvent> {
    this.#reportStep(request);
    let usage: unknown;
    let finish: string | undefined;
    for await (const event of super.getStreamedResponse(request)) {
      if (event.type === "output_text_delta") this.#tally.delta("text", event.delta);
      if (event.type === "response_done") this.#reportReply(event.response.output, usage, finish);
      if (event.type === "model") {
        const chunk = event.event as OpenAI.ChatCompletionChunk;
        usage = chunk.usage ?? usage;
        finish = chunk.choices?.[0]?.finish_reason ?? finish;
        for (const call of chunk.choices?.[0]?.delta?.tool_calls ?? []) {
          this.#tally.delta("tool_call", call.function?.arguments ?? "");
        }
      }
      yield event;
    }
  }

  /** Those at the end of `items`. The SDK's tool hooks leave out a call that it refuses. */
  reportResults(items: readonly AgentInputItem[]): void {
    const first = items.findLastIndex(({ type }) => type !== "function_call_result") + 1;
    for (const item of items.slice(first)) {
      if (item.type !== "function_call_result") continue;
      const { output } = item;
      const text = typeof output === "string" ? output : "text" in output ? output.text : "";
      this.#tally.result(item.callId, text, FAILURE.test(text));
    }
  }

  #reportStep({ input }: ModelRequest): void {
    if (typeof input !== "string") this.reportResults(input);
    this.#tally.step();
  }

  #reportReply(output: ModelResponse["output"], usage: unknown, finish: string | undefined): void {
    const parts = output.flatMap((item) =>
      item.type === "message" && item.role === "assistant" ? item.content : [],
    );
    const reply = this.#tally.reply({
      text: parts.map((part) => (part.type === "output_text" ? part.text : "")).join(""),
      toolCalls: output
        .filter((item) => item.type === "function_call")
        .map(({ callId: id, name, arguments: json }) => ({
          id,
          name,
          arguments: isRecord(parseJson(json)) ? json : "{}",
        })),
      usage: readUsage(usage).usage,
      cutOff: finish === "length",
    });
    twins.keep(reply, output);
  }
}
