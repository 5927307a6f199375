// Every run of a pattern makes the same calls, so a spread in latency is not a spread in work.
import { currentTurn, type Script, type ScriptedReply } from "../agent/script.ts";
import { cycle, hashText } from "../random.ts";
import { relevantPassages, sentencesOf } from "../tools/search.script.ts";
import { SEARCH_TOOL } from "../tools/search.ts";
import { ACCEPTED, DESKS, ROLES, type Role, SYSTEM_PROMPTS } from "./roles.ts";

interface Turn {
  readonly claim: string;
  /** What the node asked, after the heading. */
  readonly prompt: string;
  readonly results: readonly string[];
}

const QUESTIONS = [
  "What benefits have been measured?",
  "What does it cost, and who pays?",
  "What has gone wrong where it was tried?",
];
const SUPPORT =
  "Its supporters point to trials in which the gains came early and lasted. They add that the " +
  "costs fall once people have adapted, and that doing nothing has a price as well. The strongest " +
  "of their results come from places that prepared for the change and measured it with care.";
const OBJECTION =
  "However, those who took part in the trials chose to, and the burden may fall on people who had no say.";
const CLOSE = "On balance, a limited trial with a date for review is the prudent course.";

const atDesk = searching(["evidence"], briefingFrom);

const REPLIES: Record<Role, (turn: Turn) => ScriptedReply> = {
  // A first draft gives one side only, so the reviewer sends it back once.
  writer: ({ claim, prompt }) =>
    briefing(claim, prompt.includes("\nFeedback: ") ? [SUPPORT, OBJECTION] : [SUPPORT]),
  reviewer: ({ prompt }) => ({
    text: prompt.includes(OBJECTION) ? ACCEPTED : "Add the strongest objection.",
  }),
  editor: ({ prompt }) => ({ text: linesAfterLabel(prompt).join(" ").replace(" as well", "") }),
  planner: () => ({ text: QUESTIONS.map((text, index) => `${index + 1}. ${text}`).join("\n") }),
  router: ({ claim }) => ({ text: cycle(DESKS, hashText(claim)) }),
  panellist: ({ prompt }) => ({
    text: `The ${prompt.replace("Angle: ", "")} depend on how the change is brought in. They are easier to see in the first year than in the tenth.`,
  }),
  summariser: ({ claim, prompt }) => briefing(claim, linesAfterLabel(prompt)),
  analyst: searching(["benefits", "costs"], briefingFrom),
  gatherer: searching(["benefits", "costs"], (turn) => ({ text: findings(turn).join("\n") })),
  researcher(turn): ScriptedReply {
    const question = /^Question: (.*)/.exec(turn.prompt)?.[1] ?? "";
    return searching([question], () => ({ text: findings(turn).slice(0, 2).join(" ") }))(turn);
  },
  economy: atDesk,
  environment: atDesk,
  general: atDesk,
};

export const patternsScript: Script = (request) => {
  const role = ROLES.find((name) => SYSTEM_PROMPTS[name] === request.system);
  if (!role) return undefined;
  const { cue, results } = currentTurn(request);
  const [, claim = "", prompt = ""] = /^Claim: (.*)\n\n([\s\S]*)/m.exec(cue) ?? [];
  return REPLIES[role]({ claim, prompt, results });
};

/** One search in each call, and then the answer. */
function searching(
  topics: readonly string[],
  answer: (turn: Turn) => ScriptedReply,
): (turn: Turn) => ScriptedReply {
  return (turn) => {
    const topic = topics[turn.results.length];
    if (topic === undefined) return answer(turn);
    return { calls: [{ name: SEARCH_TOOL, args: { query: `${turn.claim} ${topic}` } }] };
  };
}

function findings({ claim, results }: Turn): string[] {
  const found = relevantPassages(results, claim).map(
    (passage) => `${sentencesOf(passage)[0]} [${passage.id}]`,
  );
  return found.length > 0 ? found : ["The library has no evidence on this."];
}

function briefingFrom(turn: Turn): ScriptedReply {
  return briefing(turn.claim, findings(turn));
}

function briefing(claim: string, points: readonly string[]): ScriptedReply {
  return { text: [`The claim is "${claim}".`, ...points, CLOSE].join(" ") };
}

function linesAfterLabel(prompt: string): string[] {
  return prompt.split("\n").slice(1);
}
