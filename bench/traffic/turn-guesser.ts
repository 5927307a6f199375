// Tells which turn a call belongs to, from the calls alone. A guard or a sub-agent joins the turn
// whose question, or whose tool call, it repeats.
import { parseJson } from "../../shared/text/strings.ts";
import { type Asker, areAlike, askerOf } from "./askers.ts";
import { keyOf, type RecordedCall, type RecordedMessage } from "./conversation.ts";
import { lettersOf, stringsIn } from "./templates.ts";
import type { RecordingWriter } from "./writer.ts";

export interface TurnAddress {
  conversation: number;
  number: number;
}

type Asked = Omit<RecordedCall, "turn"> & { readonly messages: readonly RecordedMessage[] };

interface OpenTurn extends TurnAddress {
  /** Stands for the reply that its calls sent back before their question, if they did. */
  readonly follows: number | undefined;
  /** Who has asked what in it. The texts here and in `tasks` are only letters. */
  readonly questions: { readonly asker: Asker; readonly text: string }[];
  /** The arguments of its tool calls, one of which a sub-agent gets as its question. */
  readonly tasks: string[];
  seenMs: number;
  /** Whether a trace or a session gave it, so that no other call is guessed into it. */
  isKnown?: boolean;
  /** The turn after it, and the one that it proved to be a part of. */
  next?: OpenTurn;
  movedTo?: OpenTurn;
}

/** A call is compared with this many of the latest turns, unless they were silent for so long. */
const RECENT = { turns: 200, ms: 60_000 };
/** A shorter text could stand in another by chance. Of a longer one, only the beginning is looked for. */
const QUOTED_LETTERS = { least: 12, most: 200 };
const KEPT_LETTERS = 4_000;

export class TurnGuesser {
  readonly #sink: Pick<RecordingWriter, "begin" | "move">;
  readonly #recent: OpenTurn[] = [];
  /** The latest turn of each session. */
  readonly #sessions = new Map<string, OpenTurn>();

  constructor(sink: Pick<RecordingWriter, "begin" | "move">) {
    this.#sink = sink;
  }

  /** `before` is the turn of the reply that the call sends back, and `isOwn` says that it was its own. */
  turnOf(call: Asked, before: TurnAddress | undefined, isOwn: boolean): TurnAddress {
    const earlier = before && settled(before as OpenTurn);
    const last = call.messages.at(-1) as RecordedMessage;
    const turn = earlier && isOwn && last.role !== "user" ? earlier : this.#opened(call, earlier);
    return this.#note(call, turn);
  }

  /**
   * A tree of calls begins a turn, unless its first call brings tools' results back. One call alone
   * in a session may also be a guard's. `before` is the turn whose reply the tree sends back.
   */
  turnOfTree(
    first: Asked,
    { session, before, isAlone }: { session?: string; before?: TurnAddress; isAlone: boolean },
  ): TurnAddress {
    const earlier =
      session === undefined ? before && settled(before as OpenTurn) : this.#sessions.get(session);
    const question = questionOf(first);
    const goesOn =
      earlier &&
      (first.messages.at(-1)?.role === "tool" || (isAlone && belongsTo(question, earlier)));
    if (earlier && !goesOn)
      earlier.next ??= this.#add(earlier.conversation, earlier.number + 1, undefined);
    const turn = (goesOn ? earlier : earlier?.next) ?? this.#add(this.#sink.begin(), 0, undefined);
    if (session !== undefined) this.#sessions.set(session, turn);
    turn.isKnown = true;
    if (isAlone) this.#note(first, turn).questions.push(question);
    return turn;
  }

  #note(call: Asked, turn: OpenTurn): OpenTurn {
    const args = call.reply.message.toolCalls.flatMap((one) => stringsIn(parseJson(one.arguments)));
    turn.tasks.push(...args.map((text) => lettersOf(text.slice(0, 2 * QUOTED_LETTERS.most))));
    turn.seenMs = (call.atMs ?? 0) + (call.reply.pace?.totalMs ?? 0);
    return turn;
  }

  #opened(call: Asked, earlier: OpenTurn | undefined): OpenTurn {
    const { messages, atMs } = call;
    const question = questionOf(call);
    const reply = messages.findLast(({ role }) => role === "assistant");
    const follows = reply && keyOf(reply);
    const isRelated = (turn: OpenTurn): boolean =>
      !turn.movedTo &&
      !turn.isKnown &&
      (atMs === undefined || Math.abs(atMs - turn.seenMs) < RECENT.ms) &&
      (follows === undefined || turn.follows === undefined || follows === turn.follows) &&
      belongsTo(question, turn);
    const related = this.#recent.findLast(isRelated);

    let turn: OpenTurn;
    if (!earlier) turn = related ?? this.#add(this.#sink.begin(), 0, follows);
    else {
      earlier.next ??= this.#add(earlier.conversation, earlier.number + 1, follows);
      turn = earlier.next;
      // A guard that sends no history ends first, and so seemed to begin a conversation.
      if (
        related?.number === 0 &&
        !related.next &&
        related !== earlier &&
        related.tasks.length === 0
      ) {
        this.#sink.move(related.conversation, turn.conversation, turn.number);
        related.movedTo = turn;
        turn.questions.push(...related.questions);
      }
    }
    turn.questions.push(question);
    return turn;
  }

  #add(conversation: number, number: number, follows: number | undefined): OpenTurn {
    const turn = { conversation, number, follows, questions: [], tasks: [], seenMs: 0 };
    if (this.#recent.push(turn) > RECENT.turns) {
      const { questions, tasks } = this.#recent.shift() as OpenTurn;
      [questions.length, tasks.length] = [0, 0];
    }
    return turn;
  }
}

function questionOf({ setup, messages }: Asked): OpenTurn["questions"][0] {
  const asked = messages.findLast(({ role }) => role === "user")?.text ?? "";
  return { asker: askerOf(setup), text: lettersOf(asked.slice(0, KEPT_LETTERS)) };
}

function settled(turn: OpenTurn): OpenTurn {
  return turn.movedTo ?? turn;
}

function belongsTo(
  { asker, text }: OpenTurn["questions"][0],
  { questions, tasks }: OpenTurn,
): boolean {
  const quotes = (whole: string, part: string): boolean =>
    part.length >= QUOTED_LETTERS.least && whole.includes(part.slice(0, QUOTED_LETTERS.most));
  const isTask = tasks.some((task) => quotes(text, task));
  if (
    !isTask &&
    !questions.some((one) => one.text === text || quotes(text, one.text) || quotes(one.text, text))
  )
    return false;
  // A part that has been heard in the turn is now serving another user, unless it was given a task.
  const twin = questions.findIndex((one) => areAlike(one.asker, asker));
  return twin < 0 || (isTask && twin > 0 && questions.every((one) => one.text !== text));
}
