// An append-only file of a trace's lines: each reply and tool result, saved before it is acted on.
import {
  appendFileSync,
  closeSync,
  existsSync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readFileSync,
} from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { checkFormat, damaged, StoreFailure, storeFailure } from "../../shared/state/errors.ts";
import { EndLine, Line, ReplyLine, ResultLine, RunTotalsSchema } from "../../shared/state/lines.ts";
import { makeFolder, writeWhole } from "../../shared/state/shelf.ts";
import type { StoreSettings } from "../../shared/state/store.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";

const FORMAT = 1;

const LineSchema = z.discriminatedUnion("type", [
  ReplyLine.extend({ books: RunTotalsSchema }),
  ResultLine,
  EndLine, // Only of a pause.
  Line.extend({ type: z.literal("verdict"), verdict: z.enum(["approve", "reject"]) }),
]);

export type JournalLine = z.output<typeof LineSchema>;

export class Journal {
  readonly lines: JournalLine[];
  readonly #name: string;
  readonly #settings: StoreSettings;
  readonly #file: number;
  readonly #openedAt = performance.now();
  /** Where a line that a crash or a full disk cut short begins. */
  #tornAt: number | undefined;
  #closed = false;

  constructor(settings: StoreSettings) {
    const path = join(settings.dir, settings.id, "journal.jsonl");
    this.#name = `the journal ${path}`;
    this.#settings = settings;
    try {
      if (!existsSync(path)) {
        if (!settings.fresh) throw damaged(this.#name, "it is missing");
        makeFolder(settings);
        writeWhole(path, `${JSON.stringify({ format: FORMAT, kind: "journal" })}\n`);
      }
      const bytes = readFileSync(path);
      const whole = bytes.lastIndexOf("\n") + 1;
      if (whole < bytes.length) this.#tornAt = whole;
      this.lines = this.#parse(bytes.toString("utf8", 0, whole));
      this.#file = openSync(path, "a");
    } catch (error) {
      throw storeFailure(this.#name, error);
    }
  }

  append(run: string, event: object): void {
    if (this.#closed) throw new StoreFailure(`${this.#name} is closed.`);
    const line = { atMs: Math.round(performance.now() - this.#openedAt), run, ...event };
    const { fsync = true, redact = (json) => json } = this.#settings;
    try {
      if (this.#tornAt !== undefined) ftruncateSync(this.#file, this.#tornAt);
      this.#tornAt = fstatSync(this.#file).size;
      appendFileSync(this.#file, `${redact(JSON.stringify(line))}\n`);
      if (fsync) fdatasyncSync(this.#file);
      this.#tornAt = undefined;
    } catch (error) {
      try {
        if (this.#tornAt !== undefined) ftruncateSync(this.#file, this.#tornAt);
      } catch {
        // The next reader leaves the torn line out.
      }
      throw storeFailure(this.#name, error);
    }
    this.lines.push(line as JournalLine);
  }

  close(): void {
    if (!this.#closed) closeSync(this.#file);
    this.#closed = true;
  }

  #parse(text: string): JournalLine[] {
    const [header, ...rest] = text.split("\n").slice(0, -1).map(parseJson);
    checkFormat(this.#name, isRecord(header) && header.format, FORMAT);
    const calls = new Map<string, number>();
    return rest.map((data, index) => {
      const line = LineSchema.safeParse(data).data;
      if (!line) throw damaged(this.#name, `line ${index + 2} cannot be read`);
      if (line.type !== "reply") return line;
      if (line.books.modelCalls <= (calls.get(line.run) ?? 0)) {
        throw damaged(this.#name, `line ${index + 2} repeats a step, so two processes wrote to it`);
      }
      calls.set(line.run, line.books.modelCalls);
      return line;
    });
  }
}
