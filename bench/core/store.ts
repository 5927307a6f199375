import { copyFileSync, existsSync, readdirSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { InputError } from "../../shared/input-error.ts";
import { explainingFailure, readTextFile } from "../../shared/text/files.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import { OldResultsSchema } from "./old-results.ts";
import {
  checkReplaceable,
  holdFolder,
  inTheWay,
  isReplaceable,
  makeFolder,
  removeOwn,
  writeOwn,
} from "./own-files.ts";
import { ROOT } from "./paths.ts";
import { RESULTS_FORMAT, type Results, ResultsSchema } from "./results.ts";
import { notify } from "./terminal.ts";
import { checkStored } from "./version.ts";

const MAX_RESULTS_BYTES = 64 * 2 ** 20;

/** A folder of results, one file for each suite, and the report that is made from them. */
export class Store {
  readonly folder: string;
  readonly reportPath: string;
  /** Only the published results have a README that quotes them. */
  readonly readmePath: string | undefined;

  constructor(folder: string, reportPath = join(folder, "REPORT.md"), readmePath?: string) {
    this.folder = folder;
    this.reportPath = reportPath;
    this.readmePath = readmePath;
  }

  static published(): Store {
    return new Store("results", "REPORT.md", "README.md");
  }

  /** Whether the folder is that of the published results, by whichever path it was named. */
  get isPublished(): boolean {
    return this.readmePath !== undefined || resolve(this.folder) === join(ROOT, "results");
  }

  /** What a link in the report puts before the name of a file in the folder. */
  get folderFromReport(): string {
    const way = relative(dirname(this.reportPath), this.folder);
    return way && `${way}/`;
  }

  /** What a page in the folder links to, for the report. */
  get reportFromFolder(): string {
    return relative(this.folder, this.reportPath);
  }

  pathOf(suite: string): string {
    return join(this.folder, `${suite}.json`);
  }

  get ledgerPath(): string {
    return join(this.folder, "ledger.json");
  }

  /** Finds out now, and not after a long run, that the results of these suites cannot be written. */
  prepare(suites: readonly string[] = []): void {
    holdFolder(this.folder);
    for (const suite of suites) checkReplaceable(this.pathOf(suite));
    if (suites.includes("gateway")) checkReplaceable(this.ledgerPath);
    checkReplaceable(this.reportPath);
  }

  /** The results that are stored of these suites, in their order. */
  read(suites: readonly string[]): Results[] {
    return suites.filter((suite) => existsSync(this.pathOf(suite))).map((s) => this.#readOne(s));
  }

  /** All results in the folder. Those of the `known` suites come first, in that order. */
  readAll(known: readonly string[]): Results[] {
    const names = this.fileNames().flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);
    const ordered = new Set([...known.filter((suite) => names.includes(suite)), ...names]);
    return this.read([...ordered].filter((name) => this.#holdsResults(name, known.includes(name))));
  }

  fileNames(): string[] {
    if (!existsSync(this.folder)) return [];
    return explainingFailure(this.folder, "output folder", () => readdirSync(this.folder)).sort();
  }

  write(results: Results): void {
    // A list of samples stands on one line, which keeps the file short and its changes readable.
    const text = JSON.stringify(results, null, 2).replace(/\[\n[\s\d.,]+\]/g, (list) =>
      list.replace(/\s+/g, ""),
    );
    this.#keepLive(results.suite);
    writeOwn(this.pathOf(results.suite), text);
  }

  /** Writes a page or a chart beside the results, or removes it if `text` is undefined. */
  update(name: string, text: string | undefined): void {
    const path = join(this.folder, name);
    if (text === undefined) removeOwn(path);
    else if (isReplaceable(path)) writeOwn(path, text);
    else notify(inTheWay(path));
  }

  /** Results from a live model may have been paid for, so they get a folder before they are replaced. */
  #keepLive(suite: string): void {
    const [earlier] = this.read([suite]);
    if (earlier?.provenance.source !== "live") return;
    const date = earlier.provenance.date.replace(/[^\w-]/g, "-");
    const kept = new Store(join(this.folder, "live", `${suite}-${date}`));
    makeFolder(kept.folder, "folder for live results");
    explainingFailure(kept.folder, "folder for live results", () => {
      copyFileSync(this.pathOf(suite), kept.pathOf(suite));
      if (suite === "gateway" && existsSync(this.ledgerPath))
        copyFileSync(this.ledgerPath, kept.ledgerPath);
    });
    notify(`The earlier ${suite} results came from a live model, and are kept in ${kept.folder}.`);
  }

  /** A damaged or newer file under the name of a known suite counts as results, so that it is reported. */
  #holdsResults(name: string, isKnown: boolean): boolean {
    let data: unknown;
    try {
      data = JSON.parse(readTextFile(this.pathOf(name), "results file", MAX_RESULTS_BYTES));
    } catch {
      return isKnown;
    }
    if (!isRecord(data)) return false;
    if (isKnown) return "suite" in data || Number(data.format) > RESULTS_FORMAT;
    return data.suite === name && "format" in data && "provenance" in data;
  }

  #readOne(suite: string): Results {
    const path = this.pathOf(suite);
    const name = `the results file ${path}`;
    const remedy = "Restore it, or move it away and run the suite again.";
    const data = parseJson(readTextFile(path, "results file", MAX_RESULTS_BYTES));
    const schema = isRecord(data) && data.format === 1 ? OldResultsSchema : ResultsSchema;
    const results = checkStored<Results>(schema, data, { name, format: RESULTS_FORMAT, remedy });
    if (results.suite !== suite) {
      throw new InputError(`${name} holds the suite "${results.suite}". ${remedy}`);
    }
    return results;
  }
}
