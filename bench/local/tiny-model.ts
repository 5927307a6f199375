// A one-layer model whose weights are computed here, so that a real server runs with no download.
// Offered tools, it calls one for each user message. Then, or with no tools, it gives one fixed
// answer. It is a table from the last token to the next, plus one count that attention keeps.
import { encodeGguf, exact, type Field } from "./gguf.ts";

/** A vector is a matrix of one row. */
type Matrix = readonly (readonly number[])[];

/** A prompt costs about a token for each byte. */
export const CONTEXT_TOKENS = 32_768;

/** What it writes into any string argument. The bundled corpus has passages on it. */
export const QUERY = "nuclear power";

/** A token each, so that a streamed answer comes in several chunks. */
const PHRASES = ["I am a", " tiny generated", " model, and", " this is all", " that I can say."];
export const ANSWER = PHRASES.join("");

const TURN_START = "<|im_start|>";
const TURN_END = "<|im_end|>";
const REPLY = "assistant\n";
const CALL_DUE = "<call_due>";
const CALL = "<tool_call>";
const CALL_END = "</tool_call>";
const RESULT = "<tool_response>";
const UNKNOWN = "<unk>";
/** How this kind of tokenizer spells a space. */
const SPACE = "▁";

/** ChatML with JSON calls. llama.cpp derives its grammar and its parser of calls from this. */
const CHAT_TEMPLATE = [
  `{% if tools %}${TURN_START}system\nTools: {{ tools | tojson }}${TURN_END}\n{% endif %}`,
  "{% for message in messages %}",
  `${TURN_START}{{ message.role }}\n`,
  `{% if tools and message.role == "user" %}${CALL_DUE}{% endif %}`,
  `{% if message.role == "tool" %}${RESULT}{% endif %}`,
  '{{ message.content or "" }}',
  "{% for call in message.tool_calls or [] %}",
  `${CALL}{"name": "{{ call.function.name }}", `,
  `"arguments": {{ call.function.arguments | tojson }}}${CALL_END}`,
  "{% endfor %}",
  `${TURN_END}\n`,
  "{% endfor %}",
  `{% if add_generation_prompt %}${TURN_START}${REPLY}{% endif %}`,
].join("");

const TOKEN_TYPES = { normal: 1, unknown: 2, control: 3, userDefined: 4, byte: 6 };
const VOCABULARY = [
  ...Array.from({ length: 256 }, (_, code) => ({ text: byte(code), type: TOKEN_TYPES.byte })),
  { text: SPACE, type: TOKEN_TYPES.normal },
  { text: UNKNOWN, type: TOKEN_TYPES.unknown },
  ...[TURN_START, TURN_END].map((text) => ({ text, type: TOKEN_TYPES.control })),
  ...[REPLY, CALL_DUE, CALL, CALL_END, RESULT, QUERY, ...PHRASES].map((text) => ({
    text,
    type: TOKEN_TYPES.userDefined,
  })),
];
const TOKENS = VOCABULARY.map(({ text }) => text);

/** The favourite successor of a token. */
const NEXT = new Map([
  ...[REPLY, ...PHRASES].map((token, index) => [token, PHRASES[index] ?? TURN_END] as const),
  [bytesOf('"')[0], QUERY] as const,
]);

/**
 * Inside a call the server's grammar forbids most tokens, and the model takes the first of these
 * that is left. Closers come early, so that it writes the shortest arguments that the schema allows.
 */
const OTHERWISE = [
  ...new Set([
    TURN_END,
    ...bytesOf('"}]'),
    CALL_END, // Before the comma, which would begin a second call.
    ...bytesOf(",1"),
    ...Array.from({ length: 94 }, (_, index) => byte(0x21 + index)),
    SPACE,
    ...bytesOf("\n"),
  ]),
];

/** The residual stream: one column for each token that matters, one for the rest, and the count. */
const WIDTH = 32;
const COLUMNS = ["any other token", ...NEXT.keys(), CALL_DUE, RESULT];
const COUNT_COLUMN = WIDTH - 1;

/** The count arrives divided by the prompt's length. This lifts one call due above any answer. */
const COUNT_GAIN = 100 * CONTEXT_TOKENS;
/** Lower than the count can lift, so that a call starts nowhere but at the start of a reply. */
const NEVER = -10 * COUNT_GAIN;
/** The gap between two preferences, wide enough that no temperature reorders them. */
const STEP = 30;

/** Gives the parts of its GGUF file. */
export function tinyModel(): Uint8Array[] {
  const tensors = Object.entries(weights()).map(([name, rows]) =>
    exact(name, [WIDTH, rows.length], Float32Array.from(rows.flat())),
  );
  return encodeGguf(metadata(), tensors);
}

function weights(): Record<string, Matrix> {
  const square = (at: (row: number, column: number) => number): Matrix =>
    Array.from({ length: WIDTH }, (_, row) => vector((column) => at(row, column)));
  const zeros = square(() => 0);
  // RMS normalisation stretches a one-hot vector by the root of its width. This takes that back.
  const norm = [vector(() => WIDTH ** -0.5)];
  const counts = (token?: string): number => Number(token === CALL_DUE) - Number(token === RESULT);
  return {
    "token_embd.weight": TOKENS.map((token) =>
      vector((column) => Number(column === Math.max(0, COLUMNS.indexOf(token)))),
    ),
    "blk.0.attn_norm.weight": norm,
    // With no queries or keys, attention is a plain mean over the prompt: calls due less results.
    "blk.0.attn_q.weight": zeros,
    "blk.0.attn_k.weight": zeros,
    "blk.0.attn_v.weight": square((row, column) => (row === 0 ? counts(COLUMNS[column]) : 0)),
    "blk.0.attn_output.weight": square((row, column) => Number(row === COUNT_COLUMN && !column)),
    "blk.0.ffn_norm.weight": norm,
    "blk.0.ffn_gate.weight": zeros,
    "blk.0.ffn_up.weight": zeros,
    "blk.0.ffn_down.weight": zeros,
    "output_norm.weight": norm,
    "output.weight": TOKENS.map((token) => vector((column) => logit(column, token))),
  };
}

function logit(column: number, token: string): number {
  if (column === COUNT_COLUMN) return token === CALL ? COUNT_GAIN : 0;
  const last = COLUMNS[column];
  if (token === CALL) return last === REPLY ? -STEP : NEVER;
  const rank = [NEXT.get(last), ...OTHERWISE].indexOf(token);
  return rank < 0 ? NEVER : -STEP * rank;
}

function metadata(): Field[] {
  return [
    ["general.architecture", "string", "llama"],
    ["llama.context_length", "uint32", CONTEXT_TOKENS],
    ["llama.block_count", "uint32", 1],
    ["llama.embedding_length", "uint32", WIDTH],
    ["llama.feed_forward_length", "uint32", WIDTH],
    ["llama.attention.head_count", "uint32", 1],
    ["llama.attention.layer_norm_rms_epsilon", "float32", 1e-9],
    ["tokenizer.chat_template", "string", CHAT_TEMPLATE],
    ["tokenizer.ggml.model", "string", "llama"],
    ["tokenizer.ggml.tokens", "string", TOKENS],
    ["tokenizer.ggml.token_type", "int32", VOCABULARY.map(({ type }) => type)],
    ["tokenizer.ggml.bos_token_id", "uint32", TOKENS.indexOf(TURN_START)],
    ["tokenizer.ggml.eos_token_id", "uint32", TOKENS.indexOf(TURN_END)],
    ["tokenizer.ggml.unknown_token_id", "uint32", TOKENS.indexOf(UNKNOWN)],
    ["tokenizer.ggml.add_bos_token", "bool", false],
    ["tokenizer.ggml.add_space_prefix", "bool", false],
  ];
}

function vector(at: (column: number) => number): number[] {
  return Array.from({ length: WIDTH }, (_, column) => at(column));
}

/** The tokenizer's name for a byte. */
function byte(code: number): string {
  return `<0x${Buffer.of(code).toString("hex").toUpperCase()}>`;
}

function bytesOf(text: string): string[] {
  return [...Buffer.from(text)].map(byte);
}
