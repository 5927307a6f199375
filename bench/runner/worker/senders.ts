// The two ways to hand an agent a turn: a request to its service, or a run of its command.

import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { CookieJar } from "tough-cookie";
import { Pool } from "undici";
import { clip, errorText } from "../../../shared/text/strings.ts";
import { hangTimeoutMs } from "../../core/hangs.ts";
import { freePort } from "../../core/port.ts";
import { terminalLine } from "../../core/terminal.ts";
import type { AgentRequest } from "../contestants/agent-file.ts";
import type { AgentSetup } from "../contestants/agent-setup.ts";
import { type Dialogue, filledRequest, filledText } from "../contestants/dialogue.js";
import type { Program } from "./program.ts";
import { newWorkspace } from "./workspace.ts";

export interface Sender {
  /** Begins a conversation. */
  visit(): Promise<Visit>;
  close?(): Promise<void>;
}

export interface Visit {
  /** Gives why the turn failed, if it did. It rejects when the agent is beyond use. */
  send(
    next: ReturnType<Dialogue["next"]>,
    onOutput: (chunk: Buffer) => void,
    late: AbortSignal,
  ): Promise<Failed>;
  end?(): Promise<void>;
}

type Failed = string | undefined;

const MAX_REPLY_MB = 64;
/** Servers close an idle connection after as little as 2 s, and a request that races with that is lost. */
const KEEP_ALIVE_MS = 1_000;
/** A crash breaks the connection a moment before the process is known to have ended. */
const CRASH_NEWS_MS = 200;
const LAST_OUTPUT_MS = 5;

export function commandSender(program: Program, setup: AgentSetup): Sender {
  async function visit(): Promise<Visit> {
    const workspace = setup.file.workspace ? await newWorkspace(setup) : undefined;
    const { command = [], folder } = workspace ?? setup.file;
    const send: Visit["send"] = async ({ values }, onOutput, late) => {
      let started: ReturnType<Program["start"]>;
      try {
        started = program.start(
          command.map((argument) => filledText(argument, values)),
          { PWD: folder },
        );
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        return `the text does not fit in an argument (${code}). Offer the agent as a service`;
      }
      const { child, ended } = started;
      child.stdout?.on("data", onOutput);
      late.addEventListener("abort", () => child.kill("SIGKILL"));
      const closed = once(child, "close").catch(() => {});
      const how = await ended;
      // Its last output may still be on the way, and a process that it left behind may hold the pipe.
      await Promise.race([closed, sleep(how ? CRASH_NEWS_MS : LAST_OUTPUT_MS)]);
      return how && `the command ${how}`;
    };
    return { send, end: workspace?.remove };
  }
  return { visit };
}

/** Starts the service, unless it is running already, and waits until its port accepts. */
export async function serviceSender(program: Program, { url }: AgentRequest): Promise<Sender> {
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
    jar: CookieJar,
    ...[next, onOutput, signal]: Parameters<Visit["send"]>
  ): Promise<Failed> {
    const template = next.request as AgentRequest;
    const { url, headers, body } = filledRequest(template, { ...next.values, PORT });
    const { pathname, search } = new URL(url);
    const cookie = [headers.cookie, jar.getCookieStringSync(url)].filter(Boolean).join("; ");
    const reply = await pool.request({
      method: template.method,
      path: pathname + search,
      headers: cookie ? { ...headers, cookie } : headers,
      body,
      signal,
    });
    for (const line of [reply.headers["set-cookie"] ?? []].flat())
      jar.setCookieSync(line, url, { ignoreError: true });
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

  async function visit(): Promise<Visit> {
    const jar = new CookieJar();
    return {
      send: (next, onOutput, late) =>
        request(jar, next, onOutput, late).catch(async (error: NodeJS.ErrnoException) => {
          if (!late.aborted) await sleep(CRASH_NEWS_MS);
          if (error.code !== "ECONNREFUSED") return `the request broke off (${errorText(error)})`;
          return program.fail(`stopped listening on port ${address.port}.`);
        }),
    };
  }
  return { visit, close: () => pool.destroy() };
}

async function ready(program: Program, address: URL, PORT: string): Promise<void> {
  const { start, install } = program.file;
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
      const remedy = `Check its "start"${install ? ', and run its "install" in its folder if you have not' : ""}.`;
      const when = isOpen ? "during the run." : `before its port opened. ${remedy}`;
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
