// SmolLM2's own chat template leaves out tools. This is the same ChatML with them, from which
// llama.cpp derives its grammar and its parser of calls.

/** So small a model forgets how to call a tool unless each user message ends with it. */
const HOW_TO_CALL =
  'To use a tool, reply with <tool_call>{"name": ..., "arguments": ...}</tool_call>.';

/** Without this after each result, it repeats its call until the step cap. */
const HOW_TO_GO_ON =
  "Now answer in your own words, in full sentences, unless you need another tool.";

export const TEMPLATE_WITH_TOOLS = [
  "{% for message in messages %}",
  '{% if message.role == "tool" %}<|im_start|>user\nThe tool returned:\n',
  "{% else %}<|im_start|>{{ message.role }}\n{% endif %}",
  "{% if message.content is string %}{{ message.content }}",
  "{% else %}{% for part in message.content or [] %}{{ part.text }}{% endfor %}{% endif %}",
  '{% if tools and loop.first %}{{ "\n\n# Tools" }}',
  '{% for tool in tools %}{{ "\n" }}{{ tool.function | tojson }}{% endfor %}{% endif %}',
  `{% if tools and message.role == "user" %}{{ "\n\n" }}${HOW_TO_CALL}{% endif %}`,
  `{% if message.role == "tool" %}{{ "\n\n" }}${HOW_TO_GO_ON}{% endif %}`,
  // With one call shown, the grammar allows one in a reply. Else it repeats it up to the output limit.
  "{% for call in (message.tool_calls or [])[:1] %}",
  '<tool_call>{"name": "{{ call.function.name }}", ',
  '"arguments": {{ call.function.arguments | tojson }}}</tool_call>',
  "{% endfor %}<|im_end|>\n{% endfor %}",
  "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}",
].join("");
