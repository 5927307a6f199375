import { readdirSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { InputError } from "../input-error.ts";
import { explainingFailure, readTextFile, statInput } from "../text/files.ts";
import { clip } from "../text/strings.ts";

export interface Passage {
  /** The file's path in the corpus and the passage's number in it, such as "nuclear-power.md#4". */
  readonly id: string;
  /** The headings above the passage. */
  readonly title: string;
  readonly text: string;
}

/** Model-written, with fictional cases and figures. Each file says so on its first line. */
export const BUNDLED_CORPUS = join(import.meta.dirname, "corpus");

const MAX_FILES = 5_000;
const MAX_FILE_BYTES = 5 * 2 ** 20;
const MAX_TOTAL_BYTES = 25 * 2 ** 20;
const MAX_PASSAGE_CHARS = 1_000;

/** Reads every .md and .txt file under a folder, in a fixed order, and cuts each into passages. */
export function loadCorpus(folder: string = BUNDLED_CORPUS): Passage[] {
  if (!statInput(folder, "corpus").isDirectory()) {
    throw new InputError(
      `the corpus ${folder} is not a folder. Name a folder of .md or .txt files.`,
    );
  }
  const files = findFiles(folder, []).sort();
  const bytes = files.reduce((sum, file) => sum + statInput(file, "corpus file").size, 0);
  if (bytes > MAX_TOTAL_BYTES) {
    throw new InputError(
      `the corpus ${folder} is over the limit of ${MAX_TOTAL_BYTES / 2 ** 20} MiB. Use a part of it.`,
    );
  }
  const sources = new Set<string>();
  const passages = files.flatMap((file) => {
    const source = newSource(relative(folder, file), sources);
    return cutIntoPassages(
      source,
      basename(file),
      readTextFile(file, "corpus file", MAX_FILE_BYTES),
    );
  });
  if (passages.length === 0) {
    throw new InputError(`the corpus ${folder} is empty. Put .md or .txt files with text in it.`);
  }
  return passages;
}

function findFiles(folder: string, found: string[]): string[] {
  const entries = explainingFailure(folder, "corpus", () =>
    readdirSync(folder, { withFileTypes: true }),
  );
  for (const entry of entries) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) findFiles(path, found);
    else if (/\.(md|txt)$/i.test(entry.name)) found.push(path);
    if (found.length > MAX_FILES) {
      throw new InputError(
        `the corpus has more than ${MAX_FILES} files, the limit. Use a part of it.`,
      );
    }
  }
  return found;
}

/** A path as it stands in ids: without the characters that end one, and unlike those `taken`. */
function newSource(path: string, taken: Set<string>): string {
  let source = path.replaceAll("\\", "/").replace(/[\s[\]"'<>]+/g, "-");
  while (taken.has(source)) source += "~";
  taken.add(source);
  return source;
}

/** A passage is a paragraph, or a part of a long one. */
function cutIntoPassages(source: string, fileName: string, content: string): Passage[] {
  const passages: Passage[] = [];
  const headings: string[] = [];
  const blocks = content
    .replace(/<!--(?:[\s\S]*?-->|[\s\S]*$)/g, "")
    .split(/\n\s*\n|^(#{1,6}[ \t].*)$/m);
  for (const block of blocks) {
    const text = (block ?? "").replace(/\s+/g, " ").trim();
    const [, marks, heading] = /^(#{1,6}) (.*)/.exec(text) ?? [];
    if (marks && heading) {
      headings.length = marks.length - 1;
      headings.push(heading);
    } else if (/[\p{L}\p{N}]/u.test(text)) {
      const title = clip(headings.filter(Boolean).join(" / ") || fileName, 200);
      for (const part of cutToLength(text)) {
        passages.push({ id: `${source}#${passages.length + 1}`, title, text: part });
      }
    }
  }
  return passages;
}

function* cutToLength(text: string): Iterable<string> {
  let start = 0;
  while (text.length - start > MAX_PASSAGE_CHARS) {
    const window = text.slice(start, start + MAX_PASSAGE_CHARS);
    // At the end of a sentence if there is one, else between words, else between characters.
    const part = /^.+(?:[.!?] |[。！？])|^.+ |^.+[^\uD800-\uDBFF]/.exec(window)?.[0] ?? window;
    yield part.trim();
    start += part.length;
  }
  yield text.slice(start);
}
