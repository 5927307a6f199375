// Reads calls to real providers, with the tokens that they reported. docs/counts.md has the format.
import { readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { describeIssues } from "../../../../shared/agent/tools.ts";
import { InputError } from "../../../../shared/input-error.ts";
import { explainingFailure, statInput, textLines } from "../../../../shared/text/files.ts";
import { parseJson } from "../../../../shared/text/strings.ts";

const WHAT = "file of exchanges";
const MAX_FILE_BYTES = 512 * 2 ** 20;

export const PATHS = { chat: "/chat/completions", responses: "/responses", messages: "/messages" };

const tokens = z.int().nonnegative().nullish();
const ExchangeSchema = z.object({
  cassette: z.string(),
  call: z.int().nonnegative(),
  api: z.enum(["chat", "responses", "messages"]),
  status: z.int().default(200),
  request: z.looseObject({ model: z.string() }),
  response: z.unknown().optional(),
  usage: z.object({ input: tokens, cacheRead: tokens }).nullish(),
});

export type Exchange = z.output<typeof ExchangeSchema>;

/** The calls of one test or session, in order. Its source is the name of its file's folder. */
export interface Cassette {
  readonly source: string;
  readonly name: string;
  readonly exchanges: readonly Exchange[];
}

/** Takes one file, or a folder with .jsonl files at any depth. */
export function readCassettes(path: string): Cassette[] {
  const cassettes = filesAt(path).flatMap((file) => {
    const source = basename(dirname(resolve(file)));
    return [...Map.groupBy(exchangesIn(file), ({ cassette }) => cassette)].map(
      ([name, exchanges]) => ({
        source,
        // Results get shared, and a name may be a path on someone's machine.
        name: name.split(/[/\\]/).slice(-2).join("/"),
        exchanges: exchanges.toSorted((a, b) => a.call - b.call),
      }),
    );
  });
  if (cassettes.some(({ exchanges }) => exchanges.some(isCounted))) return cassettes;
  throw new InputError(
    `${path} holds no call with status 200 and usage.input. Name a .jsonl file of exchanges, or a folder of them, as docs/counts.md describes.`,
  );
}

/** Whether the provider answered the call, and said how many input tokens it had. */
export function isCounted({ status, usage }: Exchange): boolean {
  return status === 200 && Boolean(usage?.input);
}

function filesAt(path: string): string[] {
  if (!statInput(path, WHAT).isDirectory()) return [path];
  return explainingFailure(path, WHAT, () =>
    readdirSync(path, { recursive: true, encoding: "utf8" }),
  )
    .filter((name) => name.endsWith(".jsonl"))
    .sort()
    .map((name) => join(path, name));
}

function exchangesIn(file: string): Exchange[] {
  return [...textLines(file, WHAT, MAX_FILE_BYTES)].flatMap((line, index) => {
    if (!line.trim()) return [];
    const json = parseJson(line);
    const { data, error } = ExchangeSchema.safeParse(json);
    if (data) return data;
    const cause = json === undefined ? "it is not JSON" : describeIssues(error).replace(/\.$/, "");
    throw new InputError(
      `line ${index + 1} of ${file} is no exchange: ${cause}. Give one call a line, as docs/counts.md describes.`,
    );
  });
}
