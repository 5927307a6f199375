// Marks each loop that is not like for like, wherever the report or the terminal names it.
import type { Results } from "../core/results.ts";
import type { Block } from "../core/section.ts";
import { DIFFERENCES, type Difference, isPeer, PEERS } from "../runner/contestants/peers.ts";

const ORDER = Object.keys(DIFFERENCES) as Difference[];

/** A code span, the target of a link, or a word that no version number follows. */
const NAMES = /`([^`\n]+)`|\]\([^)]*\)|(?<![\w./@-])[a-z][\w.-]*\w(?![\w/-]| \d+\.\d+\.\d)/g;

class Marker {
  readonly #loops: ReadonlySet<string>;
  readonly #used = new Set<Difference>();

  constructor(stored: readonly Results[]) {
    const entries = stored.flatMap(({ rows, unsupported = [] }) => [...rows, ...unsupported]);
    this.#loops = new Set(entries.map(({ loop }) => loop));
  }

  mark(text: string): string {
    return text.replace(NAMES, (whole, code: string | undefined) => {
      const name = code ?? whole;
      const unlike = (this.#loops.has(name) && isPeer(name) && PEERS[name].unlike) || [];
      for (const difference of unlike) this.#used.add(difference);
      const marks = unlike.map((difference) => DIFFERENCES[difference].mark).join("");
      return marks ? `${whole} ${marks}` : whole;
    });
  }

  /** Explains the marks that were made since the last note, if there were any. */
  note(): string[] {
    const used = ORDER.filter((difference) => this.#used.delete(difference));
    const texts = used.map((name) => `${DIFFERENCES[name].mark} ${DIFFERENCES[name].note}`);
    return texts.length > 0 ? [`Not like for like: ${texts.join(" ")}`] : [];
  }
}

/** For the report's blocks of Markdown. One note follows each series of blocks that have marks. */
export function withUnlikeMarkdown(
  blocks: readonly string[],
  stored: readonly Results[],
): string[] {
  const marker = new Marker(stored);
  const marked = blocks.flatMap((block) => {
    const own = /^(#|!\[|<|```)/.test(block) ? block : marker.mark(block);
    return own === block ? [...marker.note(), block] : [own];
  });
  return [...marked, ...marker.note()];
}

/** For the terminal, where a table must have its marks before its columns are aligned. */
export function withUnlikeBlocks(blocks: readonly Block[], results: Results): Block[] {
  const marker = new Marker([results]);
  const mark = (text: string): string => marker.mark(text);
  const marked = blocks.map((block): Block => {
    if (typeof block === "string") return mark(block);
    return {
      columns: block.columns.map((column) => ({ ...column, title: mark(column.title) })),
      rows: block.rows.map((cells) => cells.map(mark)),
      notes: block.notes?.map(mark),
    };
  });
  return [...marked, ...marker.note()];
}
