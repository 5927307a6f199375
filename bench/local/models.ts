// From the value of --model to a GGUF file on this machine.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { InputError } from "../../shared/input-error.ts";
import { statInput } from "../../shared/text/files.ts";
import { Failure } from "../core/failure.ts";
import { whereTyped } from "../core/paths.ts";
import { sum } from "../core/statistics.ts";
import { notify } from "../core/terminal.ts";
import { convertModel, describeModel, SOURCE_FILES, WEIGHTS_FILE } from "./convert.ts";
import { download, GIVE_A_FILE, type HubFile, listFiles, megabytes, NotServed } from "./hub.ts";
import { cacheFolder } from "./installation.ts";

export interface LocalModel {
  /** The name in requests and results. A file is named without its folder. */
  readonly name: string;
  readonly file: string;
  /** What --model takes to find it again, from any folder. */
  readonly source: string;
}

/** The first was trained to call tools. The second stands in where a mirror of the hub lacks it. */
const DEFAULT_MODELS = [
  "Qwen/Qwen2.5-0.5B-Instruct-GGUF",
  "HuggingFaceTB/SmolLM2-360M-Instruct",
] as const;
/** The smallest that serves, on which the tests run. */
export const SMALLEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

const HUB_NAME = /^(\w[\w.-]*\/\w[\w.-]*)(?::(\w+))?$/;
/** Where a repository has several quantisations and none is named, the first of these is taken. */
const USUAL_QUANTISATIONS = ["Q8_0", "Q4_K_M"];

/** Downloads the model unless the cache has it. With the cache, it needs no network. */
export async function obtainModel(given: string | undefined): Promise<LocalModel> {
  if (given !== undefined) return namesFile(given) ? ownFile(given) : fromHub(given);
  const [first, second] = DEFAULT_MODELS;
  const cached = DEFAULT_MODELS.map(cachedModel).find(Boolean);
  return (
    cached ??
    fromHub(first).catch((error: unknown) => {
      if (!(error instanceof NotServed)) throw error;
      notify(`The hub does not serve ${first} here, so ${second} takes its place.`);
      return fromHub(second);
    })
  );
}

/** Throws an `InputError` for a value that names no model, before anything is installed for it. */
export function checkModelName(given: string | undefined): void {
  if (given !== undefined) (namesFile(given) ? ownFile : placeOf)(given);
}

export function cachedModel(name: string): LocalModel | undefined {
  const model = placeOf(name);
  return existsSync(model.file) ? model : undefined;
}

function namesFile(given: string): boolean {
  if (given.includes("://")) return false;
  return /\.gguf$/i.test(given) || /^[./~]/.test(given) || existsSync(whereTyped(given));
}

function ownFile(given: string): LocalModel {
  const file = whereTyped(given);
  if (!statInput(file, "model file").isFile()) {
    throw new InputError(`the model file ${given} is a folder. Name the .gguf file in it.`);
  }
  return { name: basename(file), file, source: resolve(file) };
}

function placeOf(name: string): LocalModel & { repository: string; quantisation?: string } {
  const [, repository, quantisation] = HUB_NAME.exec(name) ?? [];
  if (!repository) {
    throw new InputError(
      `--model ${name} is no file and no name on Hugging Face. Give one such as ${DEFAULT_MODELS[0]}, or the path of a .gguf file.`,
    );
  }
  const file = join(cacheFolder(), "models", repository, `${quantisation ?? "default"}.gguf`);
  return { name, file, source: name, repository, quantisation };
}

async function fromHub(name: string): Promise<LocalModel> {
  const { repository, quantisation, ...model } = placeOf(name);
  if (existsSync(model.file)) return model;
  const files = await listFiles(repository);
  // A projector is no language model, and a model in several parts is not a small one.
  const ggufs = files.filter(({ path }) => /^(?!mmproj)(?!.*-of-\d+\.).*\.gguf$/i.test(path));
  if (ggufs.length > 0 || quantisation) {
    const chosen = choose(repository, ggufs, quantisation);
    begin(model, [chosen]);
    await download(repository, chosen, model.file);
  } else {
    await convertFromHub(model, files);
  }
  return model;
}

function choose(repository: string, ggufs: readonly HubFile[], wanted?: string): HubFile {
  const kindOf = ({ path }: HubFile): string =>
    /(\w*)\.gguf$/i.exec(path)?.[1]?.toUpperCase() ?? "";
  const kinds = wanted ? [wanted.toUpperCase()] : USUAL_QUANTISATIONS;
  const [found] = kinds.flatMap((kind) => ggufs.filter((file) => kindOf(file) === kind));
  const chosen = found ?? (!wanted && ggufs.length === 1 ? ggufs[0] : undefined);
  if (chosen) return chosen;
  const names = ggufs.map((file) => `${repository}:${kindOf(file)}`).join(", ") || repository;
  throw new InputError(
    `${repository} has no GGUF file in ${kinds.join(" or ")}. Choose from: ${names}.`,
  );
}

function begin({ name, file }: LocalModel, files: readonly HubFile[]): void {
  const folder = dirname(file);
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Failure(
      `cannot make ${folder} (${code}). Set XDG_CACHE_HOME to a folder that you can write to.`,
    );
  }
  const size = megabytes(sum(files.map((one) => one.size)));
  notify(`Downloading ${name} from Hugging Face (${size}), into ${folder}`);
  notify("If it is interrupted, the same command goes on from there.");
}

async function convertFromHub(model: LocalModel, listed: readonly HubFile[]): Promise<void> {
  const { name, file } = model;
  const unusable = new InputError(
    `${name} has no GGUF file, and only SmolLM2 and SmolLM3 models are converted. Name a repository of GGUF files, whose name often ends in -GGUF, or ${GIVE_A_FILE}.`,
  );
  const small = Object.values(SOURCE_FILES).map((path) => listed.find((one) => one.path === path));
  const weights = listed.filter(({ path }) => WEIGHTS_FILE.test(path));
  if (!small.every((one) => one !== undefined) || weights.length === 0) throw unusable;
  const files = [...small, ...weights];
  const folder = dirname(file);
  const fetchAll = async (some: readonly HubFile[]): Promise<void> => {
    for (const one of some) await download(name, one, join(folder, one.path));
  };
  begin(model, files);
  // The small files tell whether the weights are worth the download.
  await fetchAll(small);
  const description = describeModel(folder);
  if (!description) throw unusable;
  await fetchAll(weights);

  notify("Converting it to GGUF.");
  const paths = weights.map(({ path }) => join(folder, path));
  await writeFile(`${file}.part`, convertModel(paths, description)).catch(({ code }) => {
    throw new Failure(
      `cannot write ${file} (${code}). Make room there, and run the command again.`,
    );
  });
  renameSync(`${file}.part`, file);
  for (const { path } of files) rmSync(join(folder, path));
}
