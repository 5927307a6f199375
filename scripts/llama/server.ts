// Starts and stops llama-server on loopback, with the tiny model.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { LlamaFailure } from "./installation.ts";
import { CONTEXT_TOKENS, tinyModel } from "./tiny-model.ts";

export interface LlamaServer {
  /** Ends in /v1. */
  readonly baseUrl: string;
  readonly model: string;
  /** Settles when the server has ended, for whatever reason. */
  readonly ended: Promise<void>;
  stop(): Promise<void>;
}

export interface ServerOptions {
  /** The path of llama-server. */
  readonly program: string;
  /** By default, any free one. */
  readonly port?: number;
  readonly onLog?: (line: string) => void;
}

const MODEL = "tiny";
const START_TIMEOUT_MS = 50_000;
/** Logged once the model is loaded. */
const READY = /server is listening on (http:\S+)/;

const FLAGS = [
  ["--alias", MODEL],
  ["--host", "127.0.0.1"],
  ["--offline", "--no-webui", "--jinja", "--metrics"],
  ["--ctx-size", String(CONTEXT_TOKENS)],
  // Ends a reply that some grammar keeps from ending.
  ["--n-predict", "512"],
  ["--threads", "1"],
  // One slot has the whole context. Conversations that take turns in it wait in the RAM cache.
  ["--parallel", "1"],
  ["--cache-ram", "64"],
  // The level at which it logs each prompt's cached tokens.
  ["--log-verbosity", "4"],
].flat();

/** Resolves when the server is ready. Rejects with LlamaFailure, and then leaves nothing running. */
export async function startServer({
  program,
  port = 0,
  onLog,
}: ServerOptions): Promise<LlamaServer> {
  const folder = mkdtempSync(join(tmpdir(), "loop-bench-llama-"));
  const modelFile = join(folder, "tiny.gguf");
  writeFileSync(modelFile, tinyModel());

  const child = spawn(program, ["--model", modelFile, "--port", String(port), ...FLAGS], {
    // Not our environment, whose LLAMA_ variables would change the server's settings.
    env: { HOME: folder, OMP_NUM_THREADS: "1", MKL_NUM_THREADS: "1" },
    stdio: ["ignore", "ignore", "pipe"],
  });
  // It has nothing to save, and a gentler signal would wait for open requests.
  const kill = (): void => void child.kill("SIGKILL");
  process.on("exit", kill);
  const ended = new Promise<void>((resolve) => child.once("close", () => resolve()));
  const stop = async (): Promise<void> => {
    kill();
    await ended;
  };
  child.once("close", () => process.off("exit", kill));

  const ready = Promise.withResolvers<string>();
  let complaint = "";
  child.on("error", (error) => {
    complaint = error.message;
  });
  createInterface({ input: child.stderr }).on("line", (line) => {
    onLog?.(line);
    complaint ||= /^\S+ E (.*)|(.*error while loading.*)/.exec(line)?.findLast(Boolean) ?? "";
    const origin = READY.exec(line)?.[1];
    if (origin) ready.resolve(origin);
  });

  const timer = setTimeout(kill, START_TIMEOUT_MS);
  const origin = await Promise.race([ready.promise, ended]);
  clearTimeout(timer);
  rmSync(folder, { recursive: true, force: true }); // The model is in memory by now.
  if (!origin) {
    const why = complaint.replace(/\s+/g, " ") || "it ended or timed out, and logged no error";
    throw new LlamaFailure(
      `llama-server did not start (${why}). Try a free port, or install it afresh.`,
    );
  }
  return { baseUrl: `${origin}/v1`, model: MODEL, ended, stop };
}
