// The two ways to hand an agent a turn: a request to its service, or a run of its command.

import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { clip, errorText } from "../../../shared/text/strings.ts";
import { hangTimeoutMs } from "../../core/hangs.ts";
import { freePort } from "../../core/port.ts";
import { terminalLine } from "../../core/terminal.ts";
import type { AgentFile } from "../contestants/agent-file.ts";
import { filledJson, filledText, type Values } from "../contestants/placeholders.ts";
import type { Program } from "./program.ts";

export interface Sender {
  /** Gives why the turn failed, if it did. It rejects when the agent is beyond use. */
  send(values: Values, onOutput: (chunk: Buffer) => void, late: AbortSignal): Promise<Failed>;
  close?(): Promise<void>;
}

type Failed = string | undefined;

const MAX_REPLY_MB = 64;
/** Servers close an idle connection after as little as 2 s, and a request that races with that is lost. */
const KEEP_ALIVE_MS = 1_000;
/** A crash breaks the connection a moment before the process is known to have ended. */
const CRASH_NEWS_MS = 200;

export function commandSender(program: Program, command: readonly string[]): Sender {
  return {
    async send(values, onOutput, late): Promise<Failed> {
      let started: ReturnType<Program["start"]>;
      try {
        started = program.start(command.map((argument) => filledText(argument, values)));
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        return `the text does not fit in an argument (${code}). Offer the agent as a service`;
      }
      const { child, ended } = started;
      child.stdout?.on("data", onOutput);
      late.addEventListener("abort", () => child.kill("SIGKILL"));
      const how = await ended;
      if (how) await Promise.race([once(child, "close"), sleep(CRASH_NEWS_MS)]);
      return how && `the command ${how}`;
    },
  };
}

/** Starts the service, unless it is running already, and waits until its port accepts. */
export async function serviceSender(
  program: Program,
  { url, method, headers, body }: NonNullable<AgentFile["request"]>,
): Promise<Sender> {
  const PORT = String(await freePort());
  const address = new URL(filledText(url, { ...program.env, PORT }, encodeURIComponent));
  await ready(program, address, PORT);
  const pool = new Pool(address.origin, {
    headersTimeout: 0,
    bodyTimeout: 0,
    keepAliveTimeout: KEEP_ALIVE_MS,
    keepAliveMaxTimeout: KEEP_ALIVE_MS,
  });

  async function request(
    ...[given, onOutput, signal]: Parameters<Sender["send"]>
  ): Promise<Failed> {
    const values = { ...given, PORT };
    const { pathname, search } = new URL(filledText(url, values, encodeURIComponent));
    const sent = new Headers(body === undefined ? {} : { "content-type": "application/json" });
    for (const [name, value] of Object.entries(headers)) sent.set(name, filledText(value, values));
    const reply = await pool.request({
      method,
      path: pathname + search,
      headers: Object.fromEntries(sent),
      body: JSON.stringify(filledJson(body, values)),
      signal,
    });
    let [bytes, beginning] = [0, ""];
    for await (const chunk of reply.body) {
      if (bytes < 2_000) beginning += chunk;
      bytes += chunk.length;
      if (bytes > MAX_REPLY_MB * 1e6) return `the reply is over ${MAX_REPLY_MB} MB`;
      onOutput(chunk);
    }
    if (reply.statusCode < 300) return undefined;
    const said = clip(terminalLine(beginning), 200);
    return `the service answered ${reply.statusCode}${said && ` (${said})`}`;
  }

  return {
    send: (values, onOutput, late) =>
      request(values, onOutput, late).catch(async (error: NodeJS.ErrnoException) => {
        if (!late.aborted) await sleep(CRASH_NEWS_MS);
        if (error.code !== "ECONNREFUSED") return `the request broke off (${errorText(error)})`;
        return program.fail(`stopped listening on port ${address.port}.`);
      }),
    close: () => pool.destroy(),
  };
}

async function ready(program: Program, address: URL, PORT: string): Promise<void> {
  const { start } = program.file;
  const port = address.port || "80";
  const accepted = await accepts(address);
  if (!start) {
    if (accepted) return;
    return program.fail(
      `is not running: nothing listens on port ${port}. Start it, or give "start".`,
    );
  }
  if (accepted) {
    return program.fail(`cannot have port ${port}, which is in use. Put \${PORT} in its "url".`);
  }
  let isOpen = false;
  void program.start(start, { PORT }).ended.then(
    (how) => {
      // A start that ends well may have left the server running behind it.
      if (!how && program.isAlive) return;
      const when = isOpen ? "during the run." : `before its port opened. Check its "start".`;
      void program.fail(`${how ?? "exited with code 0"} ${when}`);
    },
    () => {},
  );
  const deadline = performance.now() + hangTimeoutMs();
  while (!(await program.unlessBroken(accepts(address)))) {
    if (performance.now() > deadline) {
      const remedy = port === PORT ? "Make it listen on the port in PORT" : 'Correct its "url"';
      return program.fail(
        `never opened its port: nothing listened on ${port} after ${hangTimeoutMs() / 1000} s. ${remedy}, or raise LOOP_BENCH_HANG_SEC.`,
      );
    }
    await sleep(20);
  }
  isOpen = true;
}

function accepts({ hostname, port }: URL): Promise<boolean> {
  const socket = connect({ host: hostname.replace(/[[\]]/g, ""), port: Number(port || 80) });
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
