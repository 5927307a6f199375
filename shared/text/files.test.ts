import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { readTextFile } from "./files.ts";

const folder = mkdtempSync(join(tmpdir(), "text-"));
afterAll(() => rmSync(folder, { recursive: true }));

function read(bytes: Buffer, maxBytes = 2 ** 20): string {
  const path = join(folder, "file.txt");
  writeFileSync(path, bytes);
  return readTextFile(path, "notes file", maxBytes);
}

const ENCODINGS: Record<string, (text: string) => Buffer> = {
  "UTF-8": (text) => Buffer.from(text),
  "UTF-16LE": (text) => Buffer.from(text, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(text, "utf16le").swap16(),
};

describe("readTextFile", () => {
  describe.each(Object.entries(ENCODINGS))("in %s", (name, encode) => {
    it.each(["Plain", "Tax café 🌍\n", "一个城市的一项试验，一年为期\n"])("reads %j", (text) => {
      if (name === "UTF-8") expect(read(encode(text))).toBe(text);
      expect(read(encode(`\ufeff${text}`))).toBe(text);
    });

    it("makes every line ending a line feed", () => {
      expect(read(encode("\ufeffa\r\nb\rc\n"))).toBe("a\nb\nc\n");
    });
  });

  it.each([0, 1, 2, 3, 4, 5])("loses nothing where a chunk ends, at offset %i", (offset) => {
    const head = "x".repeat(offset);
    const text = read(Buffer.from(head + "🌍\r\n".repeat(100_000)));
    expect(text === head + "🌍\n".repeat(100_000)).toBe(true);
  });

  it("reads an empty file", () => expect(read(Buffer.alloc(0))).toBe(""));

  it.each([
    ["Latin-1", Buffer.from("café au lait", "latin1")],
    ["UTF-16 with no mark", Buffer.from("Plain", "utf16le")],
    ["GBK", Buffer.from([0xd6, 0xd0, 0xce, 0xc4])],
    ["UTF-32", Buffer.from([0xff, 0xfe, 0, 0, 0x41, 0, 0, 0])],
    ["UTF-8 with a stray zero", Buffer.from("Some notes here\0")],
    ["an image", Buffer.from("89504e470d0a1a0a0000000d49484452", "hex")],
  ])("refuses %s", (_, bytes) => {
    expect(() => read(bytes)).toThrow("is not UTF-8 or UTF-16 text");
  });

  it("names the file's role and what is wrong with it", () => {
    expect(() => read(Buffer.alloc(2 ** 20 + 1))).toThrow(/notes file .* limit of 1 MiB/);
    expect(() => readTextFile(folder, "notes file", 9)).toThrow("is not a file");
    expect(() => readTextFile(join(folder, "gone"), "notes file", 9)).toThrow("does not exist");
  });
});
