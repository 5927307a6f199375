import { expect } from "vitest";
import { userMessage } from "../../shared/agent/messages.ts";
import { ANSWER, needing, play, type Subject, stage } from "./harness.ts";
import { responded, status } from "./mock-provider.ts";
import { messageItem, reasoningItem } from "./mock-responses.ts";

export function callItem(id: string): Record<string, unknown> {
  const call = { call_id: id, name: "echo", arguments: '{"text": "hi"}' };
  return { type: "function_call", id: `fc_${id}`, ...call };
}

/** Reasoning stands before each of the other items. */
export const INTERLEAVED = [
  reasoningItem("rs_1", "First."),
  { ...messageItem("Looking."), id: "msg_1", phase: "commentary" },
  reasoningItem("rs_2", "Second."),
  callItem("a"),
  reasoningItem("rs_3", "Third."),
  callItem("b"),
];

const REFUSALS: [number, string][] = [
  [
    400,
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. Please use /v1/responses instead.",
  ],
  [404, "This model is only supported in v1/responses and not in v1/chat/completions."],
];

export function checkChoiceOfApi(subject: Subject): void {
  const it = needing(subject, "responses");

  if (subject.api !== "responses") {
    it.for(REFUSALS)(
      "says how to switch when a %i names the other API",
      async ([code, message]) => {
        const { result } = await play(subject, [status(code, { error: { message } })]);
        expect(result).toMatchObject({
          stop: "error",
          error: expect.stringContaining("LLM_API=responses"),
        });
      },
    );
    return;
  }

  it("leaves no state with the provider, whatever the further fields say", async () => {
    const body = { store: true, include: ["message.output_text.logprobs"] };
    const { requests } = await play(subject, [ANSWER], { endpoint: () => ({ body }) });
    const include = [...body.include, "reasoning.encrypted_content"];
    expect(requests[0]?.body).toMatchObject({ store: false, include });
  });

  it("sends reasoning back whole and in its order, in the next call and the next turn", async () => {
    const final = [reasoningItem("rs_4", "Last."), { ...messageItem("Done."), id: "msg_2" }];
    const script = [INTERLEAVED, final].map((output, at) =>
      responded({ id: `resp_${at}`, status: "completed", output }),
    );
    const { run, requests } = await stage(subject, [...script, ANSWER]);
    const { history, text } = await run();
    expect(text).toBe("Done.");
    await run({ messages: [...history, userMessage("More.")] });

    const results = ["a", "b"].map((id) => ({
      type: "function_call_output",
      call_id: id,
      output: "hi",
    }));
    const [, second, third] = requests.map(({ body }) => (body.input as unknown[]).slice(2));
    expect(second).toEqual([...INTERLEAVED, ...results]);
    expect(third?.slice(0, -1)).toEqual([...INTERLEAVED, ...results, ...final]);
  });
}
