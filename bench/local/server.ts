// Starts and stops llama-server on loopback.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../core/failure.ts";
import { freePort } from "../core/port.ts";

export interface LlamaServer {
  /** Ends in /v1. */
  readonly baseUrl: string;
  readonly model: string;
  /** Settles when the server has ended, with the first error that it logged. */
  readonly ended: Promise<string>;
  stop(): Promise<void>;
}

export interface ServerOptions {
  /** The path of llama-server. */
  readonly program: string;
  readonly model: { readonly name: string; readonly file: string };
  readonly flags: readonly string[];
  /** The whole of its environment. */
  readonly env: NodeJS.ProcessEnv;
  /** By default, any free one. */
  readonly port?: number;
  readonly onLog?: (line: string) => void;
}

const START_TIMEOUT_MS = 180_000;
const POLL_MS = 50;

const FLAGS = [
  ["--host", "127.0.0.1"],
  ["--offline", "--no-webui", "--jinja"],
  // One slot has the whole context. Conversations that take turns in it wait in the RAM cache.
  ["--parallel", "1"],
].flat();

/** Resolves when the server is ready. Rejects with a `Failure`, and then leaves nothing running. */
export async function startServer(options: ServerOptions): Promise<LlamaServer> {
  const { program, model, flags, env, onLog } = options;
  const port = options.port || (await freePort());
  const origin = `http://127.0.0.1:${port}`;
  // The server reads a comma as the start of another alias.
  const named = ["--model", model.file, "--alias", model.name.replaceAll(",", "_")];
  const child = spawn(program, [...named, "--port", String(port), ...FLAGS, ...flags], {
    env,
    stdio: ["ignore", "ignore", "pipe"],
    detached: true, // Ctrl-C must not end it under a command that lets its debates finish.
  });
  // It has nothing to save, and a gentler signal would wait for open requests.
  const kill = (): void => void child.kill("SIGKILL");
  process.on("exit", kill);

  let complaint = "";
  let hasEnded = false;
  child.on("error", (error) => {
    complaint = error.message;
  });
  createInterface({ input: child.stderr }).on("line", (line) => {
    onLog?.(line);
    complaint ||=
      /^\S+ E (.*)|(^error.*|.*error while loading.*)/.exec(line)?.findLast(Boolean) ?? "";
  });
  const ended = new Promise<string>((resolve) =>
    child.once("close", (code, signal) => {
      hasEnded = true;
      process.off("exit", kill);
      resolve(complaint.replace(/\s+/g, " ") || `it ended with ${signal ?? `code ${code}`}`);
    }),
  );

  const timer = setTimeout(kill, START_TIMEOUT_MS);
  while (!hasEnded && !(await isReady(origin))) await sleep(POLL_MS);
  clearTimeout(timer);
  if (hasEnded) {
    throw new Failure(
      `llama-server did not start on ${model.name} (${await ended}). Check that the model is a whole GGUF file, and that llama.cpp is recent.`,
    );
  }
  const stop = async (): Promise<void> => {
    kill();
    await ended;
  };
  return { baseUrl: `${origin}/v1`, model: model.name, ended, stop };
}

function isReady(origin: string): Promise<boolean> {
  return fetch(`${origin}/health`).then(
    async (response) => Boolean(await response.text()) && response.ok,
    () => false,
  );
}
