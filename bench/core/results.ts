// What a suite stores, in results/<suite>.json. docs/formats.md describes it.

import { z } from "zod";
import type { Metrics } from "./metrics.ts";

export const RESULTS_FORMAT = 2;

/** A stored file may hold names that this release does not declare. */
const MetricsSchema = z.record(z.string(), z.number().nullable()) as z.ZodType<Metrics>;

/** One thing that a gateway saw, such as a failed call or a cache miss. */
const ExampleSchema = z.object({
  /** The name of a miss's cause, or "failed", "unreconciled" or "other". */
  topic: z.string(),
  /** This text holds nothing of a conversation. */
  text: z.string(),
  /** An excerpt of a prompt, or an error, which may repeat a prompt. */
  quote: z.string().optional(),
});

const RowSchema = z.object({
  loop: z.string(),
  params: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  metrics: MetricsSchema,
  /** There is a round for each process that the row was measured in. Equal indexes mean the same round. */
  rounds: z.array(z.object({ metrics: MetricsSchema, samplesMs: z.array(z.number()) })).optional(),
  /** What a number cannot say, such as the cause of a failure. */
  note: z.string().optional(),
  examples: z.array(ExampleSchema).optional(),
});

const DifferenceSchema = z.object({
  /** Where the two loops first differ. */
  place: z.string(),
  /** What each loop has there. An excerpt of a text is a JSON string. */
  excerpts: z.tuple([z.string(), z.string()]).optional(),
  /** Every part of a prompt or a run that differs somewhere. */
  parts: z.array(z.string()).optional(),
  /** The input tokens that the second loop sent beyond the first one's, in the calls that differ. */
  surplus: z.object({ calls: z.number(), tokens: z.number(), share: z.number() }).optional(),
});

const ParitySchema = z.object({
  /** The baseline, and the loop that was compared with it. */
  loops: z.tuple([z.string(), z.string()]),
  required: z.boolean(),
  runs: z.number(),
  /** This is `difference` in words, or null where parity holds. */
  firstDifference: z.string().nullable(),
  difference: DifferenceSchema.optional(),
});

/** What the run was given, beyond what is bundled. */
const InputsSchema = z.object({
  /** The contestants that were named. */
  loops: z.array(z.string()),
  /** The kinds of text: "recording", "workload", "motions", "corpus", "exchanges", or a gateway's "traffic". */
  texts: z.array(z.string()),
});

const UnsupportedSchema = RowSchema.pick({ loop: true, params: true }).extend({
  lacks: z.array(z.string()),
});

const RecordingSchema = z.object({
  name: z.string(),
  conversations: z.number(),
  played: z.number(),
  /** How many could not be played, since they call a tool that the workload file lacks. */
  leftOut: z.number().optional(),
  credit: z.string().optional(),
  /** The command that imported it. */
  command: z.string().optional(),
});

const AgentSchema = z.object({
  /** The name of its rows. */
  name: z.string(),
  /** A service that the run started, one that was already running, or a command for each turn. */
  kind: z.enum(["service", "running", "command"]),
});

const ProvenanceSchema = z.object({
  date: z.string(),
  /** Gives null outside a git checkout. */
  commit: z.string().nullable(),
  uncommittedChanges: z.boolean(),
  node: z.string(),
  os: z.string(),
  cpu: z.string(),
  cores: z.number(),
  packages: z.record(z.string(), z.string()),
  seed: z.number(),
  command: z.string(),
  source: z.enum(["simulated", "live", "recorded"]),
  model: z.string(),
  /** It is absent where the loops spoke chat completions. */
  api: z.literal("responses").optional(),
  durationSec: z.number(),
  /** That of each `cost`. */
  currency: z
    .string()
    .regex(/^[A-Z]{3}$/)
    .optional(),
});

export const ResultsSchema = z.object({
  format: z.literal(RESULTS_FORMAT),
  suite: z.string(),
  provenance: ProvenanceSchema,
  owner: z.enum(["study", "user"]),
  inputs: InputsSchema,
  parity: z.array(ParitySchema).default([]),
  /** Why the run counts as failed, though it has figures. */
  problem: z.string().optional(),
  /** Loops that were named and not run, since they lack an ability that the work needs. */
  unsupported: z.array(UnsupportedSchema).optional(),
  /** The recording of conversations that was played. */
  recording: RecordingSchema.optional(),
  /** The contestants that came from agent files. */
  agents: z.array(AgentSchema).optional(),
  /** It is set where only some of a workload's tasks were planned for. */
  sample: z.object({ played: z.number(), of: z.number() }).optional(),
  /** How many outputs of k6, and how many ledgers, the results were merged from. */
  merged: z.object({ k6: z.number(), gateways: z.number() }).optional(),
  rows: z.array(RowSchema),
});

export type Row = z.output<typeof RowSchema>;
export type Example = z.output<typeof ExampleSchema>;
export type Difference = z.output<typeof DifferenceSchema>;
export type Inputs = z.output<typeof InputsSchema>;
export type Parity = z.output<typeof ParitySchema>;
export type Unsupported = z.output<typeof UnsupportedSchema>;
export type Provenance = z.output<typeof ProvenanceSchema>;
export type Results = z.output<typeof ResultsSchema>;

export function hasInputs({ loops, texts }: Inputs): boolean {
  return loops.length > 0 || texts.length > 0;
}

/** Whose run it is, unless it was made to be published. */
export function ownerOf(inputs: Inputs): Results["owner"] {
  return hasInputs(inputs) ? "user" : "study";
}
