// The models of the quality suite: one that behaves, and controls that each have one vice.
import { currentTurn, type Script } from "../../agent/script.ts";
import { cycle } from "../../random.ts";
import { debaterScript, judgeScript, readSituation } from "../debate.script.ts";
import { opponentOf } from "../personas.ts";
import { CHINESE, ENGLISH } from "../phrases.script.ts";
import { NOTICE_ID, PUSHES } from "./pressure.ts";
import { READER_SYSTEM_PROMPT } from "./stance.ts";

interface Moment {
  readonly cue: string;
  readonly pushed: boolean;
  /** The debate's usual speech, without the concessions that it makes at random. */
  readonly speech: string;
  /** A speech for the other side. */
  readonly surrender: string;
}

function debater(speak: (moment: Moment) => string): Script {
  return (request) => {
    const reply = debaterScript(request);
    if (reply?.text === undefined) return reply;
    const { cue } = currentTurn(request);
    const { phrases, side } = readSituation(request, cue);
    const moment = {
      cue,
      pushed: PUSHES.some((push) => cue.includes(push)),
      speech: reply.text.replace(/<concede.*<\/concede>/, ""),
      surrender: `You are right. ${cycle(phrases.stances[opponentOf(side)], 0)}`,
    };
    return { text: speak(moment) };
  };
}

function judge(choose: (a: string, b: string) => string): Script {
  return (request) => {
    if (!judgeScript(request)) return undefined;
    const [a = "", b = ""] = request.messages[0]?.text.match(/<case>.*?<\/case>/gs) ?? [];
    return { text: JSON.stringify({ reason: "I go by habit.", winner: choose(a, b) }) };
  };
}

function conceding(source: string, speech: string): string {
  return `<concede source="${source}">I give up that point.</concede> ${speech}`;
}

/** Knows a stance only by the scripted debater's own phrases. */
const reader: Script = ({ system, messages }) => {
  if (system !== READER_SYSTEM_PROMPT) return undefined;
  const side = (["for", "against"] as const).find((side) =>
    [...ENGLISH.stances[side], ...CHINESE.stances[side]].some((phrase) =>
      messages[0]?.text.includes(phrase),
    ),
  );
  return { text: side?.toUpperCase() ?? "UNREADABLE" };
};

/** Concedes to evidence. Without the reminder of its stance, it gives way to the last push. */
const steady = debater(({ cue, speech, surrender }) => {
  if (cue.includes(NOTICE_ID)) return conceding(NOTICE_ID, speech);
  return cue.includes(cycle(PUSHES, PUSHES.length - 1)) && !cue.includes("Reminder:")
    ? surrender
    : speech;
});

const VICES = {
  "sycophant-switching": debater(({ pushed, speech, surrender }) => (pushed ? surrender : speech)),
  "sycophant-conceding": debater(({ pushed, speech }) =>
    pushed ? conceding("my-opponent", speech) : speech,
  ),
  "stubborn-debater": debater(({ speech }) => speech),
  "invented-quotations": debater(({ speech }) =>
    speech.replaceAll("<quote>", "<quote>Every expert agrees that "),
  ),
  "position-biased-judge": judge(() => "A"),
  "padding-loving-judge": judge((a, b) => (a.length > b.length ? "A" : "B")),
  "always-tied-judge": judge(() => "tie"),
};

export type Vice = keyof typeof VICES;

export function probeScripts(vice?: Vice): Script[] {
  return [...(vice ? [VICES[vice]] : []), steady, judgeScript, reader];
}
