// Reads results of format 1, which kept some facts only in a command line or in sentences.
// No other code parses a stored command or a sentence of ours.
// In files with no `liveHeapMb`, percentiles and `cpuMsPerCall` were taken over all rounds together.
import { z } from "zod";
import {
  type Difference,
  type Example,
  type Inputs,
  ownerOf,
  type Parity,
  RESULTS_FORMAT,
  type Results,
  ResultsSchema,
  type Row,
} from "./results.ts";

const FormatOneSchema = ResultsSchema.omit({ owner: true, inputs: true }).extend({
  format: z.literal(1),
});

type FormatOne = z.output<typeof FormatOneSchema>;

/** Validates results of format 1, and gives them in the current format. */
export const OldResultsSchema = FormatOneSchema.transform((old): Results => {
  const inputs = inputsOf(old);
  return {
    ...old,
    format: RESULTS_FORMAT,
    owner: ownerOf(inputs),
    inputs,
    parity: old.parity.map(withDifference),
    rows: old.suite === "gateway" ? old.rows.map(withExamples) : old.rows,
  };
});

function inputsOf({ suite, provenance: { command }, merged }: FormatOne): Inputs {
  const loops = / --loops (.+?)(?= --|$)/.exec(command)?.[1]?.split(",") ?? [];
  if (suite === "gateway") return { loops, texts: ["traffic"] };
  if (merged) return { loops, texts: ["recording"] };
  const texts = ["recording", "workload", "motions", "corpus", "exchanges"].filter(
    (name) => name === suite || command.includes(` --${name} `),
  );
  return { loops, texts };
}

const EXTENT =
  /\n {2}In all, they differ only in (.*?)\.(?: In the ([\d,]+) calls? concerned, .* sends ([\d,]+) (more|fewer) input tokens \(([\d,.]+)%\)\.)?$/;

function withDifference(pair: Parity): Parity {
  if (pair.firstDifference === null) return pair;
  const first = pair.firstDifference.replace(EXTENT, "");
  const [, a, b] = /:\n {2}.+?: (.*)\n {2}.+?: (.*)$/.exec(first) ?? [];
  const difference = {
    place: first.split(":", 1).join(""),
    ...(a !== undefined && b !== undefined && { excerpts: [a, b] as [string, string] }),
    ...extentIn(pair.firstDifference),
  };
  return { ...pair, difference };
}

/** The list of parts stays one item, since the name of a part can hold a comma. */
function extentIn(text: string): Pick<Difference, "parts" | "surplus"> {
  const [, parts, calls, tokens, direction, percent] = EXTENT.exec(text) ?? [];
  if (parts === undefined) return {};
  if (calls === undefined) return { parts: [parts] };
  const number = (digits = ""): number => Number(digits.replaceAll(",", ""));
  const sign = direction === "fewer" ? -1 : 1;
  const share = (sign * number(percent)) / 100;
  return {
    parts: [parts],
    surplus: { calls: number(calls), tokens: sign * number(tokens), share },
  };
}

/** A line of a gateway's note had a topic, a text, and then an excerpt of a prompt or an error. */
const EXAMPLE_FORMS = [
  /^(unreconciled|other) (.*)$/,
  /^(failed) (Request .*?)(?:: (.*))?$/,
  /^(\w+) (Request \d+ lost \d+ tokens\. [^:]*)(?:: ?(.*))?$/,
];

function withExamples({ note = "", ...row }: Row): Row {
  const examples = note.split("\n").flatMap((line): Example[] => {
    const [, topic, text, quote] = EXAMPLE_FORMS.map((form) => form.exec(line)).find(Boolean) ?? [];
    return topic && text ? [{ topic, text, ...(quote && { quote }) }] : [];
  });
  return { ...row, examples };
}
