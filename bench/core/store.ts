import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { InputError } from "../../shared/input-error.ts";
import { explainingFailure, readTextFile } from "../../shared/text/files.ts";
import { errorText, parseJson } from "../../shared/text/strings.ts";
import { Failure } from "./failure.ts";
import { RESULTS_FORMAT, type Results, ResultsSchema } from "./results.ts";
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

  /** What a link in the report puts before the name of a file in the folder. */
  get folderFromReport(): string {
    const way = relative(dirname(this.reportPath), this.folder);
    return way && `${way}/`;
  }

  pathOf(suite: string): string {
    return join(this.folder, `${suite}.json`);
  }

  /** Finds out now, and not after a long run, that nothing can be written here. */
  prepare(): void {
    explainingFailure(this.folder, "output folder", () => {
      mkdirSync(this.folder, { recursive: true });
      accessSync(this.folder, constants.W_OK);
    });
  }

  /** The results that are stored of these suites, in their order. */
  read(suites: readonly string[]): Results[] {
    return suites.filter((suite) => existsSync(this.pathOf(suite))).map((s) => this.#readOne(s));
  }

  write(results: Results): void {
    // A list of samples stands on one line, which keeps the file short and its changes readable.
    const text = JSON.stringify(results, null, 2).replace(/\[\n[\s\d.,]+\]/g, (list) =>
      list.replace(/\s+/g, ""),
    );
    replaceFile(this.pathOf(results.suite), `${text}\n`);
  }

  writeFile(name: string, text: string): void {
    replaceFile(join(this.folder, name), text);
  }

  removeFile(name: string): void {
    const path = join(this.folder, name);
    explainingFailure(path, "outdated file", () => rmSync(path, { force: true }));
  }

  writeReport(markdown: string): void {
    replaceFile(this.reportPath, markdown);
  }

  #readOne(suite: string): Results {
    const path = this.pathOf(suite);
    const name = `the results file ${path}`;
    const remedy = "Restore it, or move it away and run the suite again.";
    const data = parseJson(readTextFile(path, "results file", MAX_RESULTS_BYTES));
    const results = checkStored(ResultsSchema, data, { name, format: RESULTS_FORMAT, remedy });
    if (results.suite !== suite) {
      throw new InputError(`${name} holds the suite "${results.suite}". ${remedy}`);
    }
    return results;
  }
}

/** A reader, or a crash, meets the old file or the new one, and never a part of either. */
export function replaceFile(path: string, text: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, text, { flush: true });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw new Failure(
      `${path} could not be written, and is unchanged (${errorText(error)}). Check the folder and the disk.`,
    );
  }
}
