// Turns a SmolLM2 or SmolLM3 model as its makers publish it, in safetensors, into the GGUF that llama.cpp reads.
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { FAMILIES } from "./families.ts";
import { encodeGguf, type Field, quantised, type Tensor } from "./gguf.ts";

export const SOURCE_FILES = {
  config: "config.json",
  tokenizer: "tokenizer.json",
  chat: "tokenizer_config.json",
};
export const WEIGHTS_FILE = /^model(-\d+-of-\d+)?\.safetensors$/;

/** A model that differs in one of the literals would convert, and then write nonsense. */
const ConfigSchema = z.object({
  model_type: z.enum(["llama", "smollm3"]),
  torch_dtype: z.literal("bfloat16"),
  rope_scaling: z.null().optional(),
  attention_bias: z.literal(false).optional(),
  hidden_size: z.number(),
  intermediate_size: z.number(),
  max_position_embeddings: z.number(),
  num_attention_heads: z.number(),
  num_hidden_layers: z.number(),
  num_key_value_heads: z.number(),
  rms_norm_eps: z.number(),
  rope_theta: z.number(),
  bos_token_id: z.number(),
  eos_token_id: z.number(),
});

const TokenizerSchema = z.object({
  pre_tokenizer: z.object({
    pretokenizers: z.tuple([
      z.object({ type: z.string() }),
      z.object({ type: z.literal("ByteLevel") }),
    ]),
  }),
  added_tokens: z.array(z.object({ id: z.number(), content: z.string(), special: z.boolean() })),
  model: z.object({
    vocab: z.record(z.string(), z.number()),
    merges: z.array(z.union([z.string(), z.array(z.string())])),
  }),
});

type Config = z.output<typeof ConfigSchema>;
type Stored = Record<string, { shape: number[]; data_offsets: [number, number] }>;

/** Parts of a tensor's name, in safetensors and in GGUF. */
const NAMES = Object.entries({
  "model.embed_tokens": "token_embd",
  "model.norm": "output_norm",
  lm_head: "output",
  "model.layers": "blk",
  post_attention_layernorm: "ffn_norm",
  input_layernorm: "attn_norm",
  "self_attn.q_proj": "attn_q",
  "self_attn.k_proj": "attn_k",
  "self_attn.v_proj": "attn_v",
  "self_attn.o_proj": "attn_output",
  "mlp.gate_proj": "ffn_gate",
  "mlp.up_proj": "ffn_up",
  "mlp.down_proj": "ffn_down",
});
const TOKEN_TYPES = { normal: 1, control: 3, added: 4 };

/** Gives the GGUF's metadata, or undefined for a model of another kind. It reads no weights. */
export function describeModel(folder: string): { config: Config; fields: Field[] } | undefined {
  const read = (name: string): unknown => JSON.parse(readFileSync(join(folder, name), "utf8"));
  const config = ConfigSchema.safeParse(read(SOURCE_FILES.config)).data;
  const tokenizer = TokenizerSchema.safeParse(read(SOURCE_FILES.tokenizer)).data;
  // A base model, which cannot chat, ends its text with another token.
  const chat = z.object({ eos_token: z.literal("<|im_end|>") }).safeParse(read(SOURCE_FILES.chat));
  if (!config || !tokenizer || !chat.success) return undefined;
  const kind = config.model_type;
  if (tokenizer.pre_tokenizer.pretokenizers[0].type !== FAMILIES[kind].firstSplit) return undefined;

  const tokens: string[] = [];
  for (const [text, id] of Object.entries(tokenizer.model.vocab)) tokens[id] = text;
  const types = tokens.map(() => TOKEN_TYPES.normal);
  for (const { id, content, special } of tokenizer.added_tokens) {
    tokens[id] = content;
    types[id] = special ? TOKEN_TYPES.control : TOKEN_TYPES.added;
  }
  const merges = tokenizer.model.merges.map((pair) => [pair].flat().join(" "));
  const fields: Field[] = [
    ["general.architecture", "string", kind],
    ...FAMILIES[kind].fields,
    [`${kind}.context_length`, "uint32", config.max_position_embeddings],
    [`${kind}.block_count`, "uint32", config.num_hidden_layers],
    [`${kind}.embedding_length`, "uint32", config.hidden_size],
    [`${kind}.feed_forward_length`, "uint32", config.intermediate_size],
    [`${kind}.attention.head_count`, "uint32", config.num_attention_heads],
    [`${kind}.attention.head_count_kv`, "uint32", config.num_key_value_heads],
    [`${kind}.attention.layer_norm_rms_epsilon`, "float32", config.rms_norm_eps],
    [`${kind}.rope.freq_base`, "float32", config.rope_theta],
    ["tokenizer.ggml.model", "string", "gpt2"],
    ["tokenizer.ggml.tokens", "string", tokens],
    ["tokenizer.ggml.token_type", "int32", types],
    ["tokenizer.ggml.merges", "string", merges],
    ["tokenizer.ggml.bos_token_id", "uint32", config.bos_token_id],
    ["tokenizer.ggml.eos_token_id", "uint32", config.eos_token_id],
    ["tokenizer.ggml.add_bos_token", "bool", false],
  ];
  return { config, fields };
}

/** Gives the parts of the GGUF file. */
export function convertModel(
  weights: readonly string[],
  { config, fields }: { config: Config; fields: Field[] },
): Uint8Array[] {
  return encodeGguf(
    fields,
    weights.flatMap((path) => tensorsIn(path, config)),
  );
}

function tensorsIn(path: string, config: Config): Tensor[] {
  // A row at a time, since a large model is over the 2 GiB that Node reads at once.
  const file = openSync(path, "r");
  const read = (position: number, bytes: Buffer): Buffer =>
    bytes.subarray(0, readSync(file, bytes, { position }));
  const start = 8 + Number(read(0, Buffer.alloc(8)).readBigUInt64LE());
  const { __metadata__: _, ...stored }: Stored = JSON.parse(
    String(read(8, Buffer.alloc(start - 8))),
  );
  const headSize = config.hidden_size / config.num_attention_heads;
  const sizes = Object.values(stored).map(({ data_offsets: [from, to] }) => (to - from) / 2);
  const room = new Uint32Array(Math.max(...sizes));

  const tensors = Object.entries(stored).map(([given, { shape, data_offsets }]): Tensor => {
    const name = NAMES.reduce((text, [from, to]) => text.replace(from, to), given);
    const width = shape.at(-1) ?? 0;
    const [from, to] = data_offsets;
    const [bytes, bits] = [Buffer.alloc(2 * width), room.subarray(0, (to - from) / 2)];
    const rotates = /attn_[qk]\./.test(name);
    for (let row = 0; row < bits.length / width; row++) {
      read(start + from + 2 * width * (rotates ? unpaired(row, headSize) : row), bytes);
      // A bfloat16 is the upper half of a float32.
      for (let at = 0; at < width; at++) {
        bits[row * width + at] = bytes.readUInt16LE(2 * at) << 16;
      }
    }
    const weights = new Float32Array(room.buffer, 0, bits.length);
    // The embeddings also choose each token, so they keep their precision.
    const precision = name.startsWith("blk.") ? FAMILIES[config.model_type].bits : 8;
    return quantised(name, shape.toReversed(), weights, precision);
  });
  closeSync(file);
  return tensors;
}

/** Rotary embeddings turn pairs of rows: neighbours in llama.cpp, and half a head apart in the source. */
function unpaired(row: number, headSize: number): number {
  const within = row % headSize;
  return row - within + (within >> 1) + (within % 2) * (headSize / 2);
}
