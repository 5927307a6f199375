// Lists and downloads the files of a model on Hugging Face.
import { createHash } from "node:crypto";
import {
  createReadStream,
  createWriteStream,
  existsSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { errorText } from "../../shared/text/strings.ts";
import { Failure } from "../core/failure.ts";
import { figure } from "../core/numbers.ts";
import { keepSecret, notify } from "../core/terminal.ts";

export const GIVE_A_FILE = "give a GGUF file that you have with --model FILE";
/** Progress is printed in this many steps, for a file of at least `LARGE_BYTES`. */
const STEPS = 10;
const LARGE_BYTES = 10e6;

const FileSchema = z.object({
  path: z.string(),
  size: z.number(),
  oid: z.hex(),
  /** A large file has this. Its `oid` is the SHA-256 of the content. */
  lfs: z.object({ oid: z.hex() }).optional(),
});

export type HubFile = z.output<typeof FileSchema>;

/** The hub answered, and does not give this model. */
export class NotServed extends Failure {}

export async function listFiles(repository: string): Promise<HubFile[]> {
  const response = await get(repository, `api/models/${repository}/tree/main`);
  const listed = await response.json().catch(() => undefined);
  const files = z.array(FileSchema).safeParse(listed).data;
  if (files) return files;
  if (/"oid":"\*+"/.test(JSON.stringify(listed))) {
    throw new NotServed(
      `${repository} is gated. Accept its terms on ${hub().host} and set HF_TOKEN, or ${GIVE_A_FILE}.`,
    );
  }
  throw new Failure(`${hub().host} sent no list of files. Check the network, or ${GIVE_A_FILE}.`);
}

/** Goes on from what an earlier try left. The file appears at `path` only once it is whole. */
export async function download(repository: string, file: HubFile, path: string): Promise<void> {
  if (existsSync(path)) return;
  const partial = `${path}.${file.oid}.part`;
  const had = statSync(partial, { throwIfNoEntry: false })?.size ?? 0;
  if (had < file.size) {
    const address = `${repository}/resolve/main/${encodeURIComponent(file.path)}`;
    const { status, body } = await get(repository, address, had ? { range: `bytes=${had}-` } : {});
    const from = status === 206 ? had : 0;
    if (from > 0) notify(`Going on from the ${megabytes(from)} that an earlier try left.`);
    await pipeline(
      body as AsyncIterable<Uint8Array>,
      withProgress(from, file.size),
      createWriteStream(partial, { flags: from > 0 ? "a" : "w" }),
    ).catch((error: unknown) => {
      throw new Failure(
        `the download of ${file.path} broke off (${reasonOf(error)}). Run the command again to go on from there.`,
      );
    });
  }
  const isWhole = file.lfs
    ? (await sha256(partial)) === file.lfs.oid
    : statSync(partial).size === file.size;
  if (!isWhole) {
    rmSync(partial);
    throw new Failure(`${file.path} came damaged, and was deleted. Run the command again.`);
  }
  renameSync(partial, path);
}

export function megabytes(bytes: number): string {
  return `${figure(Math.ceil(bytes / 1e6))} MB`;
}

function hub(): URL {
  const url = URL.parse((process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/*$/, "/"));
  if (url?.host) return url;
  throw new Failure("HF_ENDPOINT is no URL. Give one such as https://huggingface.co, or unset it.");
}

async function get(repository: string, path: string, headers = {}): Promise<Response> {
  const url = new URL(path, hub());
  const token = process.env.HF_TOKEN?.trim();
  if (token) keepSecret(token);
  const response = await fetch(url, {
    headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
  }).catch((error: unknown) => {
    throw new Failure(
      `${repository} is not downloaded yet, and ${url.host} cannot be reached (${reasonOf(error)}). Connect to the network, or ${GIVE_A_FILE}.`,
    );
  });
  if (response.ok) return response;
  await response.body?.cancel();
  const answer = `${url.host} answered ${response.status} for ${repository}.`;
  if (![401, 403, 404].includes(response.status)) throw new Failure(`${answer} Try again later.`);
  throw new NotServed(
    `${answer} Check the name, set HF_TOKEN for a gated model, or ${GIVE_A_FILE}.`,
  );
}

function withProgress(
  from: number,
  size: number,
): (chunks: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array> {
  const stepAt = (bytes: number): number => Math.floor((bytes / size) * STEPS);
  return async function* (chunks) {
    let done = from;
    for await (const chunk of chunks) {
      const before = stepAt(done);
      done += chunk.length;
      if (size >= LARGE_BYTES && stepAt(done) > before) {
        notify(`  ${megabytes(done)} of ${megabytes(size)}`);
      }
      yield chunk;
    }
  };
}

async function sha256(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex");
}

/** `fetch` says only that it failed, and keeps the reason as the cause. */
function reasonOf(error: unknown): string {
  return errorText((error as Error).cause ?? error);
}
