import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { prepareDebates } from "../../shared/debate/debate.ts";
import { InputError } from "../../shared/input-error.ts";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import { loadCorpus } from "../../shared/tools/corpus.ts";
import { evidenceSearch } from "../../shared/tools/search.ts";
import { counted } from "../core/numbers.ts";
import { pricesFrom, readSettings } from "../core/settings.ts";
import { notify } from "../core/terminal.ts";
import { DebateService, type ServiceSettings } from "../demo/service/service.ts";
import { simulator } from "../gateway/backends/simulator.ts";
import { needsBreakpoints } from "../gateway/cache/models.ts";
import { Ledger } from "../gateway/ledger.ts";
import { SIMULATED_MODEL } from "../gateway/profiles.ts";
import { Gateway } from "../gateway/server.ts";
import { AGENT_NAMES, type LoopName, loadLoop, namesToHide } from "../registry.ts";
import { apiFrom, type ModelFlags, openProvider } from "../runner/provider.ts";
import { addModelFlags } from "./model-flags.ts";
import { anyLoop, positiveNumber, userPath, wholeNumber } from "./values.ts";

interface ServeFlags extends ModelFlags {
  readonly loop: LoopName;
  readonly port: number;
  readonly corpus?: string;
  readonly maxLoad: number;
  readonly maxCost?: number;
  readonly timeout: number;
  readonly grace: number;
}

/** One Ctrl-C arrives twice: from the terminal, and from the launcher. */
const SIGNAL_ECHO_MS = 500;
const LEDGER_CALLS = 20_000;

export function defineServe(command: Command): void {
  command
    .option("--loop <name>", `${AGENT_NAMES.join(", ")}, a peer or a file`, anyLoop, "handwritten")
    .option("--port <n>", "0 for any free one", wholeNumber(0, 65_535), 8787)
    .option("--corpus <dir>", "the .md and .txt files to search", userPath);
  addModelFlags(command)
    .option("--max-load <n>", "debates in flight; more get 503", wholeNumber(1, 100_000), 1_000)
    .option("--max-cost <amount>", "for a debate, at the LLM_PRICE_ settings", positiveNumber(1e6))
    .option("--timeout <seconds>", "for a debate", positiveNumber(86_400), 600)
    .option("--grace <seconds>", "for debates to finish at shutdown", wholeNumber(0, 86_400), 30)
    .action(serve);
}

async function serve(flags: ServeFlags): Promise<void> {
  const settings = readSettings();
  const provider = await openProvider(flags, settings);
  const api = apiFrom(settings, flags);
  const prices = pricesFrom(settings, flags.maxCost);
  const limits = { maxCost: flags.maxCost, timeoutMs: flags.timeout * 1000 };
  const tools = [evidenceSearch(loadCorpus(flags.corpus))];
  const createLoop = await loadLoop(flags.loop);

  const simulator = provider ? undefined : await startSimulator(flags);
  const endpoint: Endpoint = provider ?? {
    baseUrl: (simulator as Gateway).baseUrl,
    model: flags.model ?? SIMULATED_MODEL,
    breakpoints: needsBreakpoints(flags.cache),
  };
  const loop = createLoop({ ...endpoint, ...api });
  try {
    const debate = prepareDebates(loop, { tools, hiddenNames: namesToHide(endpoint.model) });
    const service = await listen({
      port: flags.port,
      maxLoad: flags.maxLoad,
      debate: (request) =>
        debate({ ...request, stream: request.stream || flags.stream, prices, limits }),
    });
    const stopped = nextSignal();
    notify(
      `Serving debates on ${flags.loop}, with ${provider?.model ?? "the scripted simulator"}.`,
    );
    console.log(service.url);
    await stopped;
    await shutDown(service, flags.grace);
  } finally {
    await loop.close();
    await simulator?.close();
  }
}

async function listen(settings: ServiceSettings): Promise<DebateService> {
  return DebateService.start(settings).catch((error: NodeJS.ErrnoException) => {
    if (error.syscall !== "listen") throw error;
    const why = error.code === "EADDRINUSE" ? "is in use" : `cannot be opened (${error.code})`;
    throw new InputError(`port ${settings.port} ${why}. Give another --port, or 0 for any.`);
  });
}

async function shutDown(service: DebateService, graceSec: number): Promise<void> {
  const after = (ms: number): Promise<void> => sleep(ms, undefined, { ref: false });
  const { inFlight } = service;
  const closed = service.close(
    Promise.race([after(graceSec * 1000), after(SIGNAL_ECHO_MS).then(nextSignal)]),
  );
  if (inFlight > 0) {
    notify(`Waiting up to ${graceSec} s for ${counted(inFlight, "debate")}. Ctrl-C ends the wait.`);
  }
  const cutShort = await closed;
  notify(cutShort > 0 ? `Stopped, with ${counted(cutShort, "debate")} cut short.` : "Stopped.");
}

/** The listeners stay, so that a repeated signal never ends the process by default. */
function nextSignal(): Promise<unknown> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
  });
}

/** The simulator runs in this process, so that a signal to the whole group cannot take it from the last debates. */
async function startSimulator({ profile = "fast", seed, cache }: ServeFlags): Promise<Gateway> {
  const gateway = await Gateway.start(simulator({ profile, seed, cache }));
  let calls = 0;
  gateway.onServed = () => {
    // Nobody reads this ledger, and it would grow for as long as the service runs.
    if (++calls % LEDGER_CALLS === 0) gateway.ledger = new Ledger();
  };
  return gateway;
}
