// The SDK's own stdio transport signals only the process that it started, which leaves the real
// server running behind a wrapper such as npx, and it does not say why a child ended.
// This one uses the SDK's framing, and owns the child's whole process group.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import { errorText } from "../../text/strings.ts";
import { ServerTrouble } from "./failure.ts";
import { MAX_REPLY_BYTES, oversizedReply } from "./http-transport.ts";
import { redact, type StdioTarget } from "./target.ts";

const HAS_GROUPS = process.platform !== "win32";
/** How long a child gets to heed each request to end. */
const GRACE_MS = 500;
const STDERR_CHARS = 8_000;

export class StdioTransport implements Transport {
  onclose?: Transport["onclose"];
  onerror?: Transport["onerror"];
  onmessage?: Transport["onmessage"];
  /** Why the server is gone, once it is. */
  trouble: ServerTrouble | undefined;

  readonly #target: StdioTarget;
  readonly #input = new ReadBuffer({ maxBufferSize: MAX_REPLY_BYTES });
  readonly #gone = Promise.withResolvers<void>();
  #child: ChildProcessWithoutNullStreams | undefined;
  #closing: Promise<void> | undefined;
  #stderr = "";

  constructor(target: StdioTarget) {
    this.#target = target;
  }

  async start(): Promise<void> {
    const { command, args } = this.#target;
    try {
      const child = spawn(command, args, { env: getDefaultEnvironment(), detached: HAS_GROUPS });
      if (child.pid) this.#watch(child);
      await once(child, "spawn");
    } catch (error) {
      throw new ServerTrouble(
        `cannot be started (${errorText(error)})`,
        "Check that the program is installed and on the PATH. No shell reads the command.",
      );
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closing ??= this.#end();
    return this.#closing;
  }

  #watch(child: ChildProcessWithoutNullStreams): void {
    this.#child = child;
    process.on("exit", this.#kill);
    child.stdin.on("error", () => {}); // A broken pipe is reported as the exit that it stems from.
    child.stdout.on("data", (chunk: Buffer) => this.#receive(chunk));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = redact(this.#stderr + text, this.#target).slice(-STDERR_CHARS);
    });
    // "close" waits for the pipes, which an orphan of the child could hold for ever.
    child.once("exit", () => void this.close());
    child.once("close", () => this.#gone.resolve());
  }

  #receive(chunk: Buffer): void {
    try {
      this.#input.append(chunk);
    } catch {
      this.trouble ??= oversizedReply();
      void this.close();
    }
    while (!this.trouble) {
      try {
        const message = this.#input.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error); // A stray line, such as a log entry, costs only that line.
      }
    }
  }

  async #end(): Promise<void> {
    const child = this.#child;
    if (child) {
      const grace = (): Promise<void> =>
        Promise.race([this.#gone.promise, sleep(GRACE_MS, undefined, { ref: false })]);
      child.stdin.end();
      await grace();
      this.#signal("SIGTERM");
      await grace();
      this.#kill();
      await grace();
      process.off("exit", this.#kill);
      for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
      this.trouble ??= this.#describeExit(child);
    }
    this.onclose?.();
  }

  readonly #kill = (): void => this.#signal("SIGKILL");

  #signal(signal: NodeJS.Signals): void {
    const pid = this.#child?.pid;
    try {
      if (pid && HAS_GROUPS) process.kill(-pid, signal);
      else this.#child?.kill(signal);
    } catch {
      // The group is empty already.
    }
  }

  #describeExit({ exitCode, signalCode }: ChildProcessWithoutNullStreams): ServerTrouble {
    const lines = this.#stderr.split("\n").filter((line) => /^\S/.test(line));
    // Node ends a crash report with its version, so the last line is not always the telling one.
    const telling = lines.findLast((line) => /error/i.test(line)) ?? lines.at(-1);
    const how = signalCode ? `on ${signalCode}` : `with code ${exitCode}`;
    return new ServerTrouble(
      `exited ${how}${telling ? `: ${telling}` : ""}`,
      "Run the command yourself to see why.",
    );
  }
}
