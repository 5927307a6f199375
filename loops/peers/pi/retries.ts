import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "@earendil-works/pi-agent-core";
import { isRetryableAssistantError, retryDelayMs } from "@earendil-works/pi-ai/utils/retry";
import type { AdaptedRun } from "../../../shared/agent/adapter.ts";
import { type ReportRetry, settingsOf } from "../settings.ts";

/**
 * Runs the agent, and restarts a turn whose stream broke, by pi's own test and backoff. A request
 * that was refused or got no response is not restarted, since pi's client has already retried that.
 */
export async function continueRetrying(
  agent: Agent,
  run: AdaptedRun,
  { responded, report }: { responded(): boolean; report: ReportRetry },
): Promise<void> {
  const { maxRetries, backoffMs: baseDelayMs } = settingsOf(run);
  for (let attempt = 1, failedCall = 0; ; attempt++) {
    await agent.continue();
    const last = agent.state.messages.at(-1);
    if (last?.role !== "assistant" || !responded() || !isRetryableAssistantError(last)) return;
    if (failedCall !== run.tally.modelCalls) [attempt, failedCall] = [1, run.tally.modelCalls];
    if (attempt > maxRetries) return;
    const waitMs = retryDelayMs({ baseDelayMs }, attempt);
    report(last.errorMessage, waitMs);
    await sleep(waitMs, undefined, { signal: run.signal });
    agent.state.messages = agent.state.messages.slice(0, -1);
  }
}
