// Reads what `k6 run --out json=FILE` wrote of the exported script.
import { z } from "zod";
import { InputError } from "../../shared/input-error.ts";
import { textLines } from "../../shared/text/files.ts";
import { parseJson } from "../../shared/text/strings.ts";

const MAX_BYTES = 16 * 2 ** 30;
/** Most lines are k6's own metrics, and are not parsed. */
const OURS =
  /"metric":\s*"(conversation_number|conversation_duration|turn_duration|recorded_answers|failed_conversations|dropped_iterations)"/;

const PointSchema = z.object({
  type: z.literal("Point"),
  metric: z.string(),
  data: z.object({
    time: z.iso.datetime({ offset: true }),
    value: z.number(),
    tags: z.record(z.string(), z.string()).nullish(),
  }),
});

const LineSchema = z.union([PointSchema, z.object({ type: z.literal("Metric") })]);

/** One k6 process's samples. */
export interface Samples {
  readonly path: string;
  /** The `tags` of the plan that it ran. */
  tags: Readonly<Record<string, string>>;
  vus: number;
  /** The numbers of the iterations that began. */
  readonly started: number[];
  readonly conversationsMs: number[];
  readonly turnsMs: number[];
  recordedAnswers: number;
  /** The iterations that never began, since k6's time ran out. */
  dropped: number;
  /** The cause of each conversation that failed. */
  readonly failures: string[];
  firstAt: number;
  lastAt: number;
}

export function readSamples(path: string): Samples {
  const samples: Samples = {
    path,
    tags: {},
    vus: 0,
    started: [],
    conversationsMs: [],
    turnsMs: [],
    recordedAnswers: 0,
    dropped: 0,
    failures: [],
    firstAt: Number.POSITIVE_INFINITY,
    lastAt: 0,
  };
  let number = 0;
  let damaged: number | undefined;
  for (const line of textLines(path, "k6 output", MAX_BYTES, { mayBeCutOff: true })) {
    number++;
    // A k6 that was killed leaves a torn last line, and its conversations show as unfinished.
    if (damaged && line.trim()) {
      throw new InputError(
        `line ${damaged} of ${path} is not a whole sample. Name the file as k6 run --out json=FILE wrote it.`,
      );
    }
    if (!OURS.test(line)) continue;
    const parsed = LineSchema.safeParse(parseJson(line)).data;
    if (!parsed) damaged = number;
    else if (parsed.type === "Point") add(samples, parsed);
  }
  if (samples.started.length > 0) return samples;
  throw new InputError(
    `${path} is no gateway's ledger, and holds no conversation from k6. Run the exported script with --out json=FILE.`,
  );
}

function add(samples: Samples, { metric, data }: z.output<typeof PointSchema>): void {
  const { time, value, tags } = data;
  samples.firstAt = Math.min(samples.firstAt, Date.parse(time));
  samples.lastAt = Math.max(samples.lastAt, Date.parse(time));
  if (metric === "turn_duration") samples.turnsMs.push(value);
  else if (metric === "conversation_duration") samples.conversationsMs.push(value);
  else if (metric === "recorded_answers") samples.recordedAnswers += value;
  else if (metric === "dropped_iterations") samples.dropped += value;
  else if (metric === "conversation_number") {
    samples.started.push(value);
    samples.tags = tags ?? {};
    samples.vus = Math.max(samples.vus, Number(tags?.vus) || 0);
  } else if (value > 0) samples.failures.push(tags?.cause ?? "an unknown cause");
}
