/**
 * The history of an agent: what it was told, what it said, and what its tools returned.
 * Messages never change once made, so a loop may remember work per message object.
 */
export type Message = UserMessage | AssistantMessage | ToolMessage;

/** Fields that a provider sent and we do not know, such as reasoning. They go back unchanged. */
export type ProviderFields = Readonly<Record<string, unknown>>;

export interface UserMessage {
  readonly role: "user";
  readonly text: string;
}

export interface AssistantMessage {
  readonly role: "assistant";
  readonly text: string;
  readonly toolCalls: readonly ToolCall[];
  readonly extra?: ProviderFields;
}

export interface ToolCall {
  readonly id: string;
  readonly name: string;
  /** Always the text of a JSON object, since some servers refuse a history with anything else. */
  readonly arguments: string;
  /** What the model wrote, when that was cut off or no JSON object. Such a call never runs. */
  readonly unreadable?: string;
  readonly extra?: ProviderFields;
}

export interface ToolMessage {
  readonly role: "tool";
  readonly callId: string;
  readonly text: string;
  readonly isError: boolean;
}

export function userMessage(text: string): UserMessage {
  return { role: "user", text };
}
