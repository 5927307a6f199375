// What differs between the families of models that are converted to GGUF.
import type { Field } from "./gguf.ts";

export interface Family {
  /** The first step of its tokenizer, by which a relative with another tokenizer is told apart. */
  readonly firstSplit: string;
  readonly bits: 4 | 8;
  readonly fields: readonly Field[];
}

/** The texts that a template adds to the messages. */
interface Wording {
  readonly beforeSystem?: string;
  readonly afterTools?: string;
  readonly afterUser?: string;
  readonly beforeResult: string;
  readonly afterResult: string;
  readonly beforeReply?: string;
}

const HOW_TO_CALL =
  '\n\nTo use a tool, reply with <tool_call>{"name": ..., "arguments": ...}</tool_call>.';

/** By the `model_type` of config.json, which is also llama.cpp's name for the architecture. */
export const FAMILIES = {
  llama: {
    firstSplit: "Digits",
    bits: 8,
    fields: [
      ["tokenizer.ggml.pre", "string", "smollm"],
      // Its makers' settings. At llama.cpp's temperature of 0.8, so small a model loses the thread.
      ["general.sampling.temp", "float32", 0.2],
      ["general.sampling.top_p", "float32", 0.9],
      // At theirs it repeats itself, which a penalty curbs.
      ["general.sampling.penalty_repeat", "float32", 1.15],
      ["general.sampling.penalty_last_n", "int32", 256],
      templateWith({
        // So small a model forgets how to call a tool unless each user message ends with it.
        afterUser: HOW_TO_CALL,
        beforeResult: "The tool returned:\n",
        // Without this, it repeats its call until the step cap.
        afterResult:
          "\n\nNow answer in your own words, in full sentences, unless you need another tool.",
      }),
    ],
  },
  smollm3: {
    firstSplit: "Split",
    // On a CPU, it reads a prompt three times as fast as in 8 bits.
    bits: 4,
    fields: [
      ["tokenizer.ggml.pre", "string", "smaug-bpe"],
      // Its makers' settings.
      ["general.sampling.temp", "float32", 0.6],
      ["general.sampling.top_p", "float32", 0.95],
      templateWith({
        // The model was trained to answer without thinking after these two marks.
        beforeSystem: "Reasoning Mode: /no_think\n\n",
        beforeReply: "<think>\n\n</think>\n",
        afterTools: HOW_TO_CALL,
        beforeResult: "<tool_response>\n",
        afterResult: "\n</tool_response>",
      }),
    ],
  },
} as const satisfies Record<string, Family>;

/**
 * The makers' own chat templates leave out tools or their calls. This is the same ChatML with both,
 * from which llama.cpp derives its grammar and its parser of calls.
 */
function templateWith(wording: Wording): Field {
  const said = (part: keyof Wording): string => `{{ ${JSON.stringify(wording[part] ?? "")} }}`;
  const parts = [
    "{% for message in messages %}",
    `{% if message.role == "tool" %}<|im_start|>user\n${said("beforeResult")}`,
    "{% else %}<|im_start|>{{ message.role }}\n{% endif %}",
    `{% if message.role == "system" %}${said("beforeSystem")}{% endif %}`,
    `{% if message.role == "assistant" %}${said("beforeReply")}{% endif %}`,
    "{% if message.content is string %}{{ message.content }}",
    "{% else %}{% for part in message.content or [] %}{{ part.text }}{% endfor %}{% endif %}",
    '{% if tools and loop.first %}{{ "\n\n# Tools" }}',
    '{% for tool in tools %}{{ "\n" }}{{ tool.function | tojson }}{% endfor %}',
    `${said("afterTools")}{% endif %}`,
    `{% if tools and message.role == "user" %}${said("afterUser")}{% endif %}`,
    `{% if message.role == "tool" %}${said("afterResult")}{% endif %}`,
    // With one call shown, the grammar allows one in a reply. Else it repeats it up to the output limit.
    "{% for call in (message.tool_calls or [])[:1] %}",
    '<tool_call>{"name": "{{ call.function.name }}", ',
    '"arguments": {{ call.function.arguments | tojson }}}</tool_call>',
    "{% endfor %}<|im_end|>\n{% endfor %}",
    `{% if add_generation_prompt %}<|im_start|>assistant\n${said("beforeReply")}{% endif %}`,
  ];
  return ["tokenizer.chat_template", "string", parts.join("")];
}
