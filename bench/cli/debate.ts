import type { Command } from "commander";
import type { DebateEvent } from "../../shared/debate/debate.ts";
import { announce, type Verdict } from "../../shared/debate/judge.ts";
import { LAPSE_TITLES, LAPSES, type Lapses } from "../../shared/debate/lapses.ts";
import { checkMotion } from "../../shared/debate/motions.ts";
import type { Speech } from "../../shared/debate/referee.ts";
import { notify, terminalJson, terminalLine } from "../core/terminal.ts";
import type { LiveView } from "../demo/live-view.ts";
import type { Resumed } from "../demo/saving.ts";
import { holdDebate, type Task } from "../demo/trace/tasks.ts";
import { type AgentFlags, addAgentFlags, runTask } from "./agent-command.ts";

export function defineDebate(command: Command): void {
  command.argument("<motion>", "what is debated, in quotes");
  addAgentFlags(command).action(debate);
}

async function debate(text: string, flags: AgentFlags): Promise<void> {
  await performDebate({ kind: "debate", motion: checkMotion(text), seed: flags.seed }, flags);
}

export function performDebate(
  task: Task & { kind: "debate" },
  flags: AgentFlags,
  resumed?: Resumed,
): Promise<void> {
  return runTask({ task, flags, resumed }, async (setup, view, id) => {
    if (view) console.log(`Motion: ${terminalLine(task.motion)}`);
    const result = await holdDebate(setup, task, view && ((event) => showProgress(event, view)));
    if (!view) console.log(terminalJson({ ...result, id }));
    else {
      if (result.verdict) showVerdict(result.verdict);
      showLapses(result.lapses);
    }
    if (result.verdict?.failure === "silent_side") {
      notify(`loop-bench: a side forfeited every turn. ${remedyFor(result.lapses)}`);
      process.exitCode = 1;
    }
    return result;
  });
}

function showProgress(event: DebateEvent, view: LiveView): void {
  if (event.type === "turn_start") {
    console.log(`\nRound ${event.round}, ${event.side} the motion: the ${event.persona}`);
  } else if (event.type === "turn_end") {
    if (!event.turn.speech.forfeited) view.reply(event.turn.speech.text);
    console.log(`Referee: ${refereeNotes(event.turn.speech).join("; ")}.`);
  } else {
    view.typing = false; // The judge writes JSON.
    console.log("\nThe judge reads both cases twice, with order and labels exchanged.");
  }
}

function refereeNotes({ quotes, concessions, clipped, forfeited }: Speech): string[] {
  if (forfeited) return ["the turn is forfeited, as it ended without a speech"];
  const verified = quotes.filter(({ source }) => source).length;
  return [
    quotes.length > 0 ? `${verified} of ${quotes.length} quotations verified` : "no quotation",
    ...concessions.map(({ accepted }) =>
      accepted
        ? "a concession on new evidence stands"
        : "a concession with no new evidence is struck",
    ),
    ...(clipped ? ["cut off at the length cap"] : []),
  ];
}

function showVerdict(verdict: Verdict): void {
  for (const ballot of verdict.ballots) {
    const vote = ballot.winner ?? "no valid ballot";
    console.log(terminalLine(`With "${ballot.first}" as debater A: ${vote}. ${ballot.reason}`));
  }
  console.log(`\n${announce(verdict)}`);
}

function remedyFor({ stepCaps, fullContexts }: Lapses): string {
  if (fullContexts > 0) return "Give the model a longer context, or set --context-tokens.";
  return stepCaps > 0 ? "Raise --max-steps, or choose another model." : "Choose another model.";
}

function showLapses(lapses: Lapses): void {
  const found = LAPSES.filter((lapse) => lapses[lapse] > 0);
  if (found.length > 0) console.log("\nThe model's lapses:");
  for (const lapse of found) console.log(`  ${LAPSE_TITLES[lapse]}: ${lapses[lapse]}`);
}
