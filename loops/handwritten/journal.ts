// An append-only file of a trace's lines: each reply and tool result, saved before it is acted on.
// It is read whole into memory, and its writes block the process.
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
import { crc32 } from "node:zlib";
import { z } from "zod";
import { checkFormat, damaged, StoreFailure, storeFailure } from "../../shared/state/errors.ts";
import { EndLine, Line, ReplyLine, ResultLine, RunTotalsSchema } from "../../shared/state/lines.ts";
import { Progress } from "../../shared/state/progress.ts";
import { makeFolder, writeWhole } from "../../shared/state/shelf.ts";
import type { StoreSettings } from "../../shared/state/store.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";

const FORMAT = 2;
/** A line's last field: the CRC-32 of the whole file before it. Format 1 does not require it. */
const SUM = /,"sum":(\d+)}$/;
const LOST = { unit: "lines", cause: "its end was cut off, or it is an older copy" };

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
  readonly #progress: Progress;
  readonly #openedAt = performance.now();
  /** Where a line that a crash or a full disk cut short begins. */
  #tornAt: number | undefined;
  /** The CRC-32 of all whole lines. */
  #sum = 0;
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
      this.#progress = new Progress(settings);
      const bytes = readFileSync(path);
      if (bytes.length === 0) throw damaged(this.#name, "it is empty");
      const whole = bytes.lastIndexOf("\n") + 1;
      if (whole < bytes.length) this.#tornAt = whole;
      this.lines = this.#parse(bytes.toString("utf8", 0, whole));
      const torn = this.#tornAt === undefined ? 0 : 1;
      this.#progress.check(this.#name, this.lines.length + torn, LOST);
      // The former holder keeps the old file, so a line that it had begun cannot arrive late.
      if (settings.fence?.contested) writeWhole(path, bytes, settings.fence);
      this.#file = openSync(path, "a");
    } catch (error) {
      throw storeFailure(this.#name, error);
    }
  }

  append(run: string, event: object): void {
    if (this.#closed) throw new StoreFailure(`${this.#name} is closed.`);
    const line = { atMs: Math.round(performance.now() - this.#openedAt), run, ...event };
    const { fsync = true, redact = (json) => json, fence } = this.#settings;
    const fields = redact(JSON.stringify(line)).slice(0, -1);
    const text = `${fields},"sum":${crc32(fields, this.#sum)}}\n`;
    fence?.check();
    try {
      if (this.#tornAt !== undefined) {
        this.#progress.note(this.lines.length);
        ftruncateSync(this.#file, this.#tornAt);
      }
      this.#tornAt = fstatSync(this.#file).size;
      appendFileSync(this.#file, text);
      if (fsync) fdatasyncSync(this.#file);
      this.#tornAt = undefined;
      this.#sum = crc32(text, this.#sum);
      this.lines.push(line as JournalLine);
      this.#progress.note(this.lines.length);
    } catch (error) {
      try {
        if (this.#tornAt !== undefined) ftruncateSync(this.#file, this.#tornAt);
      } catch {
        // The next reader leaves the torn line out.
      }
      throw storeFailure(this.#name, error);
    }
  }

  close(): void {
    if (!this.#closed) closeSync(this.#file);
    this.#progress.close();
    this.#closed = true;
  }

  #parse(text: string): JournalLine[] {
    const [first = "", ...rest] = text.split("\n").slice(0, -1);
    const header = parseJson(first);
    const format = isRecord(header) && header.format;
    checkFormat(this.#name, format, FORMAT);
    this.#sum = crc32(`${first}\n`);
    const calls = new Map<string, number>();
    return rest.map((json, index) => {
      const line = LineSchema.safeParse(parseJson(json)).data;
      if (!line) throw damaged(this.#name, `line ${index + 2} cannot be read`);
      const sum = SUM.exec(json);
      if (sum ? Number(sum[1]) !== crc32(json.slice(0, sum.index), this.#sum) : format !== 1) {
        const why =
          "does not match its checksum, so a line was altered, removed, repeated or moved";
        throw damaged(this.#name, `line ${index + 2} ${why}`);
      }
      this.#sum = crc32(`${json}\n`, this.#sum);
      if (line.type !== "reply") return line;
      if (line.books.modelCalls <= (calls.get(line.run) ?? 0)) {
        throw damaged(this.#name, `line ${index + 2} repeats a step, so two processes wrote to it`);
      }
      calls.set(line.run, line.books.modelCalls);
      return line;
    });
  }
}
