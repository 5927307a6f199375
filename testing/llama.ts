// A real llama.cpp server for tests, and its own account of the prompts that it was sent.
import { setTimeout as sleep } from "node:timers/promises";
import { INSTALL_COMMAND, installedServer } from "../bench/local/installation.ts";
import { cachedModel, SMALLEST_MODEL } from "../bench/local/models.ts";
import { startTinyServer } from "../bench/local/tiny-server.ts";

export interface PromptTokens {
  /** Taken from the prefix cache. */
  readonly cached: number;
  /** Run through the model. */
  readonly processed: number;
}

export interface Llama {
  readonly baseUrl: string;
  readonly model: string;
  /** Totals since the start, from the log and /metrics. Call it while no request is running. */
  promptTokens(): Promise<PromptTokens>;
  stop(): Promise<void>;
}

const NOT_INSTALLED = `llama.cpp is not installed. To run this test: ${INSTALL_COMMAND}`;
const LOG_WAIT_MS = 10_000;

/** Undefined when the tests can run. A test never installs anything. */
export function llamaSkipReason(): string | undefined {
  return installedServer() ? undefined : NOT_INSTALLED;
}

/** The same for the tests on a trained model. */
export function trainedSkipReason(): string | undefined {
  const missing = `${SMALLEST_MODEL} is not downloaded. To run this test: ${INSTALL_COMMAND}`;
  return llamaSkipReason() ?? (cachedModel(SMALLEST_MODEL) ? undefined : missing);
}

/** Each server starts with an empty cache, on a free port. */
export async function startLlama(): Promise<Llama> {
  const program = installedServer();
  if (!program) throw new Error(NOT_INSTALLED);

  const logged = { cached: 0, processed: 0 };
  let promptLength: number | undefined;
  function onLog(line: string): void {
    const length = /new prompt, .*task\.n_tokens = (\d+)/.exec(line)?.[1];
    if (length) promptLength = Number(length);
    const cached = /cached n_tokens = (\d+)/.exec(line)?.[1];
    // That line returns for each batch of a long prompt. Only the first tells of the cache.
    if (!cached || promptLength === undefined) return;
    logged.cached += Number(cached);
    logged.processed += promptLength - Number(cached);
    promptLength = undefined;
  }
  const { baseUrl, model, stop } = await startTinyServer({ program, onLog });

  async function promptTokens(): Promise<PromptTokens> {
    const metrics = await (await fetch(new URL("/metrics", baseUrl))).text();
    const processed = Number(/^llamacpp:prompt_tokens_total (\S+)/m.exec(metrics)?.[1]);
    // /metrics has no count of cached tokens, but it tells when the log has caught up.
    for (let waitedMs = 0; waitedMs < LOG_WAIT_MS; waitedMs += 10) {
      if (logged.processed >= processed) return { cached: logged.cached, processed };
      await sleep(10);
    }
    throw new Error(`llama-server counts ${processed} tokens, and logged ${logged.processed}.`);
  }

  return { baseUrl, model, promptTokens, stop };
}
