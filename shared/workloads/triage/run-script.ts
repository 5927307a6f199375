import { type ExecFileException, execFile } from "node:child_process";
import { pathToFileURL } from "node:url";
import { clip } from "../../text/strings.ts";

export interface ScriptRun {
  /** All three are real paths, which the caller has checked. */
  readonly root: string;
  readonly script: string;
  readonly cwd: string;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

/** Of each stream. A script that writes more is killed. */
const MAX_OUTPUT_BYTES = 64_000;
const MAX_SHOWN_CHARS = 4_000;

/**
 * Runs Node with no shell and an empty environment. Node's permission model lets the script read
 * under `root`, and neither write nor start a process that could outlive it.
 */
export function runScript({ root, script, cwd, timeoutMs, signal }: ScriptRun): Promise<string> {
  signal.throwIfAborted();
  const { promise, resolve } = Promise.withResolvers<string>();
  const child = execFile(
    process.execPath,
    ["--permission", `--allow-fs-read=${root}`, script],
    { cwd, env: {}, timeout: timeoutMs, killSignal: "SIGKILL", maxBuffer: MAX_OUTPUT_BYTES },
    (error, stdout, stderr) => {
      process.off("exit", kill);
      signal.removeEventListener("abort", kill);
      const outputs = [stdout, stderr].map((text) => shown(text, root));
      resolve([ending(error, timeoutMs), ...outputs].filter(Boolean).join("\n"));
    },
  );
  const kill = (): void => void child.kill("SIGKILL");
  process.once("exit", kill);
  signal.addEventListener("abort", kill);
  child.stdin?.end();
  return promise;
}

function ending(error: ExecFileException | null, timeoutMs: number): string {
  if (!error || typeof error.code === "number") return `Exit code ${error?.code ?? 0}.`;
  if (error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") return "Stopped: too much output.";
  if (error.killed) return `Stopped: no end within ${timeoutMs / 1000} s.`;
  return `Stopped: ${error.signal ?? error.code}.`;
}

/** The folder's name differs from play to play, and tells a provider about this machine. */
function shown(output: string, root: string): string {
  const url = pathToFileURL(root).href;
  const bare = output.replaceAll(url, ".").replaceAll(root, ".");
  // Output that was cut off may end in half a path.
  const whole = Buffer.byteLength(output) < MAX_OUTPUT_BYTES ? bare : bare.slice(0, -url.length);
  return clip(whole.trimEnd(), MAX_SHOWN_CHARS);
}
