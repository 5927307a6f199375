import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { InputError } from "../input-error.ts";
import { BUNDLED_CORPUS, loadCorpus } from "./corpus.ts";

/** A number stands for a file of that many bytes. */
function folderOf(files: Record<string, string | number>): string {
  const folder = mkdtempSync(join(tmpdir(), "corpus-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : "");
    if (typeof content === "number") truncateSync(path, content);
  }
  return folder;
}

function many(count: number, bytes: number): Record<string, number> {
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`${n}.md`, bytes]));
}

describe("loadCorpus", () => {
  it("cuts files into paragraphs under their headings, in a fixed order", () => {
    const folder = folderOf({
      "sub/my notes.TXT": "Plain.",
      "a.md":
        "<!-- hidden -->\r\n# Top\r\nOne\r\nline.\r\n\r\n---\r\n\r\n## Sub\r\nTwo.\r\n# Next\r\nThree.",
      ".git/b.md": "Skipped.",
      "node_modules/c.md": "Skipped.",
      "d.pdf": "Skipped.",
    });
    expect(loadCorpus(folder)).toEqual([
      { id: "a.md#1", title: "Top", text: "One line." },
      { id: "a.md#2", title: "Top / Sub", text: "Two." },
      { id: "a.md#3", title: "Next", text: "Three." },
      { id: "sub/my-notes.TXT#1", title: "my notes.TXT", text: "Plain." },
    ]);
  });

  it("gives different ids to files whose names differ only in what an id cannot hold", () => {
    const ids = loadCorpus(folderOf({ "a b.md": "One.", "a-b.md": "Two." })).map(({ id }) => id);
    expect(new Set(ids).size).toBe(2);
  });

  it.each(["A sentence here. ", "一句话。", "word ", "a🌍"])(
    "cuts a long paragraph of %j and loses nothing",
    (unit) => {
      const texts = loadCorpus(folderOf({ "a.md": unit.repeat(900) })).map(({ text }) => text);
      expect(texts.filter((text) => text.length > 1_000 || !text.isWellFormed())).toEqual([]);
      expect(texts.join(unit.endsWith(" ") ? " " : "")).toBe(unit.repeat(900).trim());
    },
  );

  it.each<[string, () => string]>([
    ["does not exist", () => join(folderOf({}), "gone")],
    ["is not a folder", () => join(folderOf({ "a.md": "A." }), "a.md")],
    ["is empty", () => folderOf({ "a.md": "# Only a heading\n", "b.pdf": "B." })],
    ["limit of 5 MiB", () => folderOf(many(1, 5 * 2 ** 20 + 1))],
    ["limit of 25 MiB", () => folderOf(many(6, 5 * 2 ** 20))],
    ["more than 5000 files", () => folderOf(many(5_001, 0))],
  ])("refuses a corpus with: %s", (why, make) => {
    const folder = make();
    expect(() => loadCorpus(folder)).toThrow(InputError);
    expect(() => loadCorpus(folder)).toThrow(why);
  });

  it("bundles only files that say they are model-written, and searches none of that", () => {
    const firstLines = readdirSync(BUNDLED_CORPUS).map(
      (name) => readFileSync(join(BUNDLED_CORPUS, name), "utf8").split("\n", 1)[0],
    );
    expect(firstLines).toEqual(Array(8).fill(expect.stringContaining("Model-written")));
    expect(JSON.stringify(loadCorpus())).not.toContain("Model-written");
  });
});
