import type { z } from "zod";
import { describeIssues } from "../../shared/agent/tools.ts";
import { InputError } from "../../shared/input-error.ts";
import { readTextFile } from "../../shared/text/files.ts";
import { errorText, isRecord } from "../../shared/text/strings.ts";

export interface StoredFile {
  /** Such as "the results file results/debate.json". */
  readonly name: string;
  /** The latest format that this release writes. */
  readonly format: number;
  readonly remedy: string;
}

/** Validates data from a stored file, and tells a damaged file from one that is merely newer. */
export function checkStored<T>(schema: z.ZodType<T>, data: unknown, file: StoredFile): T {
  if (isRecord(data) && typeof data.format === "number" && data.format > file.format) {
    throw new InputError(
      `${file.name} has format ${data.format}, and this release reads up to ${file.format}. Upgrade loop-bench.`,
    );
  }
  const parsed = schema.safeParse(data);
  if (parsed.success) return parsed.data;
  const why = data === undefined ? "it is not JSON" : describeIssues(parsed.error);
  throw new InputError(`${file.name} cannot be read (${why}). ${file.remedy}`);
}

/** People write such a file, so they need the parser's word on where it goes wrong. */
export function readWrittenJson<T>(
  schema: z.ZodType<T>,
  path: string,
  { what, shownAs = path, ...file }: Omit<StoredFile, "name"> & { what: string; shownAs?: string },
): T {
  const name = `the ${what} ${shownAs}`;
  const text = readTextFile(path, what, 2 ** 20);
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch (error) {
    throw new InputError(`${name} is not JSON (${errorText(error)}). Correct it.`);
  }
  return checkStored(schema, data, { ...file, name });
}
