// The one conformance suite. Each check names the abilities that it needs.
import { describe } from "vitest";
import type { LoopModule } from "../../shared/agent/abilities.ts";
import { checkAnswers } from "./answers.ts";
import { checkConversations, checkEndings, checkToolUse } from "./basics.ts";
import { checkBreakpoints } from "./breakpoints.ts";
import { checkContext } from "./context.ts";
import {
  checkCostOfBrokenStreams,
  checkKeys,
  checkKeysInStreams,
  checkRetries,
} from "./failures.ts";
import { declares, onResponses, subjectsOf } from "./harness.ts";
import { checkChoiceOfApi } from "./responses.ts";
import { checkCaps, checkInterruptions } from "./stops.ts";
import { checkStreams } from "./streams.ts";
import { checkBeforeTool, checkTools } from "./tools.ts";

const CHECKS = {
  answers: checkAnswers,
  "choice of API": checkChoiceOfApi,
  conversations: checkConversations,
  "tool use": checkToolUse,
  endings: checkEndings,
  caps: checkCaps,
  interruptions: checkInterruptions,
  retries: checkRetries,
  "keeps the key out of events and results": checkKeys,
  "tool policy": checkTools,
  beforeTool: checkBeforeTool,
  context: checkContext,
  breakpoints: checkBreakpoints,
};

const STREAM_CHECKS = {
  streams: checkStreams,
  "keeps the key out of a stream's events and result": checkKeysInStreams,
  "broken streams": checkCostOfBrokenStreams,
};

/**
 * Registers the checks with vitest. Those that need an undeclared ability are skipped. A loop that
 * declares "responses" meets them on both APIs.
 */
export function checkConformance(name: string, module: LoopModule): void {
  const onChat = subjectsOf(name, module);
  const speaksBoth = onChat.filter((subject) => declares(subject, "responses"));
  for (const subject of [...onChat, ...speaksBoth.map(onResponses)]) {
    const checks = subject.stream ? { ...CHECKS, ...STREAM_CHECKS } : CHECKS;
    for (const [topic, check] of Object.entries(checks)) {
      describe(`${subject.name}: ${topic}`, () => check(subject));
    }
  }
}
