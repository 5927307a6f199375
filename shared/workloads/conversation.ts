// A long chat with one agent and its tools: the traffic that prompt caches are made for.
import { z } from "zod";
import type { Agent, Loop } from "../agent/loop.ts";
import { type Message, userMessage } from "../agent/messages.ts";
import { Sequence } from "../agent/sequence.ts";
import { defineTool, type Tool } from "../agent/tools.ts";
import { cycle, hashText } from "../random.ts";
import { hasChinese } from "../text/strings.ts";
import { loadCorpus, type Passage } from "../tools/corpus.ts";
import { evidenceSearch } from "../tools/search.ts";
import type { Job, Outcome } from "./workload.ts";

export const TURNS = 20;
const WINDOW_TURNS = 6;
export const READ_TOOL = "read_passage";
export const LIBRARIAN = "You are the librarian of an evidence library.";
export const CUES = { search: "What do you have on this: ", read: "Read me these: " } as const;

/** The usual ways in which an application spoils its own cache. */
export const MISTAKES = {
  timestamp: "the system prompt starts with the time of the turn",
  "reordered-tools": "the tools are listed in a new order at each turn",
  "sliding-window": `only the latest ${WINDOW_TURNS} turns are sent again`,
} as const;

export type Mistake = keyof typeof MISTAKES;

/** This turn asks for so many passages that one step outruns a provider's look-back. */
const WIDE_TURN = { turn: 10, passages: 12 };

/** Builds the agent once, and gives a function that holds one conversation with it. */
export function prepareConversations(
  loop: Loop,
  mistake?: Mistake,
): (job: Job) => Promise<Outcome> {
  const passages = loadCorpus().filter(({ text }) => !hasChinese(text));
  const system = systemPrompt(passages);
  const tools = libraryTools(passages);
  const steady = loop.agent({ system, tools });

  function agentFor(id: string, turn: number): Agent {
    if (mistake === "reordered-tools") {
      return loop.agent({ system, tools: inOrder(tools, turn) });
    }
    if (mistake !== "timestamp") return steady;
    // Not the real time, which would differ from one loop to the next.
    const time = new Date(hashText(id) * 1000 + turn * 30_000).toISOString();
    return loop.agent({ system: `The time is ${time}.\n${system}`, tools });
  }

  return async ({ id, number, ...options }) => {
    const sequence = new Sequence(id, options);
    const turns: Message[][] = [];
    const { stop, error } = await sequence.play(async () => {
      for (let turn = 0; turn < TURNS; turn++) {
        const heading = turn === 0 ? `This is reader ${id}. ` : "";
        const cue = userMessage(heading + question(passages, number, turn));
        const history = (mistake === "sliding-window" ? turns.slice(-WINDOW_TURNS) : turns).flat();
        const result = await sequence.run(agentFor(id, turn), `turn-${turn + 1}`, [
          ...history,
          cue,
        ]);
        turns.push([cue, ...result.added]);
      }
    });
    return { stop, error, transcript: turns.map((messages) => messages.at(-1)?.text) };
  };
}

function systemPrompt(passages: readonly Passage[]): string {
  return [
    LIBRARIAN,
    "Search for a subject, and read a passage that the reader names. Answer from what the tools " +
      "return, in a few sentences, and give each passage's id in square brackets.",
    "The catalogue:",
    ...passages.map(({ id, title }) => `${id}: ${title}`),
  ].join("\n");
}

/** Every other turn needs a tool, and the one after it follows up. */
function question(passages: readonly Passage[], number: number, turn: number): string {
  const passage = (offset: number): Passage => cycle(passages, number * 7 + turn * 5 + offset);
  if (turn % 2 === 1) return "Tell me more about the last of those.";
  if (turn % 4 === 0) return CUES.search + passage(0).title;
  const length = turn === WIDE_TURN.turn ? WIDE_TURN.passages : 2;
  return CUES.read + Array.from({ length }, (_, offset) => passage(offset).id).join(" ");
}

function libraryTools(passages: readonly Passage[]): Tool[] {
  const byId = new Map(passages.map((passage) => [passage.id, passage]));
  const onPassage = (name: string, description: string, show: (passage: Passage) => string): Tool =>
    defineTool({
      name,
      description,
      schema: z.object({ id: z.string().describe("An id from the catalogue") }),
      run({ id }) {
        const passage = byId.get(id);
        return passage ? show(passage) : "The catalogue has no such id.";
      },
    });
  return [
    evidenceSearch(passages),
    onPassage(READ_TOOL, "Returns one passage.", (p) => `[${p.id}] ${p.title}\n${p.text}`),
    onPassage("cite_passage", "Returns a passage's citation.", (p) => `${p.title} [${p.id}]`),
    onPassage("count_words", "Counts a passage's words.", (p) => `${p.text.split(" ").length}`),
  ];
}

/** The permutation with this number. Four tools have 24, so no two turns share one. */
function inOrder(tools: readonly Tool[], permutation: number): Tool[] {
  if (tools.length === 0) return [];
  const first = permutation % tools.length;
  const rest = inOrder(tools.toSpliced(first, 1), Math.floor(permutation / tools.length));
  return [cycle(tools, first), ...rest];
}
