// A conversation turn by turn: what the user said, which calls followed, and which gave the answer.
import {
  CLOSING_TEXT,
  type Conversation,
  type RecordedCall,
  type RecordedMessage,
  type RecordedOutside,
  type Thread,
} from "./conversation.ts";

export interface Turn {
  /** The position of its conversation in the recording, and its own in that. */
  readonly conversation: number;
  readonly number: number;
  readonly places: Place[];
  readonly outside: readonly RecordedOutside[];
  /** What the user's side gains before the turn. It is mostly one user message. */
  messages: readonly RecordedMessage[];
  /** The call that gave the answer. A turn that needed no model has none. */
  answeredAt?: Place;
  /** It is undefined for a prompt that has no recorded reply. */
  answer?: string;
  /** Whether the answer's text is known to have reached the user. */
  readonly shown?: boolean;
}

/** Where a reply stands. */
export interface Place {
  readonly turn: Turn;
  readonly thread: Thread;
  /** The position of the thread in its conversation, and that of the reply among its messages. */
  readonly part: number;
  readonly at: number;
  /** It is undefined after tool results that have no recorded reply. */
  readonly call: RecordedCall | undefined;
  /** The reply before it in its thread. */
  readonly before: Place | undefined;
}

const known = new WeakMap<Conversation, readonly Turn[]>();

/** Gives the same objects each time, so a turn or a place can be a key. */
export function turnsOf(conversation: Conversation): readonly Turn[] {
  const turns = known.get(conversation) ?? newTurnsOf(conversation);
  known.set(conversation, turns);
  return turns;
}

/** Whether its thread is the one that answers the user in that turn. */
export function isMain({ thread, turn }: Place): boolean {
  return thread === turn.answeredAt?.thread;
}

export function usersWords({ messages }: Turn): string {
  return messages.findLast(({ role }) => role === "user")?.text ?? "";
}

/** The key under which a loop, or the gateway for an agent, enters a call in the ledger. */
export function keyOfPart(
  play: string,
  { conversation, number }: Pick<Turn, "conversation" | "number">,
  part = 0,
): string {
  return `${play}/conversation-${conversation + 1}/turn-${number + 1}${part > 0 ? `/part-${part + 1}` : ""}`;
}

export function partInKey(
  key: string,
): { conversation: number; number: number; part: number } | undefined {
  const [, conversation, number, part = 1] =
    /\/conversation-(\d+)\/turn-(\d+)(?:\/part-(\d+))?$/.exec(key) ?? [];
  return conversation === undefined
    ? undefined
    : {
        conversation: Number(conversation) - 1,
        number: Number(number) - 1,
        part: Number(part) - 1,
      };
}

/** As `turnsOf`, and keeps nothing, for a look at every conversation of a large recording. */
export function newTurnsOf({
  number: conversation,
  threads,
  turns: told,
  outside,
}: Conversation): Turn[] {
  const numbers = new Set([
    ...told.keys(),
    ...threads.flatMap(({ calls }) => [...calls.values()].map(({ turn }) => turn)),
  ]);
  const byNumber = new Map(
    [...(numbers.size > 0 ? numbers : [0])]
      .sort((a, b) => a - b)
      .map((stored, number): [number, Turn] => {
        const own = outside.filter(({ turn }) => turn === stored);
        const messages = threads[0]?.messages ?? [];
        return [
          stored,
          { conversation, number, places: [], outside: own, messages, ...told[stored] },
        ];
      }),
  );
  for (const [part, thread] of threads.entries()) {
    let before: Place | undefined;
    for (const [at, call] of thread.calls) {
      const turn = byNumber.get(call.turn) as Turn;
      before = { turn, thread, part, at, call, before };
      turn.places.push(before);
      const next = endOf(before);
      if (call.reply.message.toolCalls.length === 0 || thread.calls.has(next)) continue;
      turn.places.push({ turn, thread, part, at: next, call: undefined, before });
    }
  }
  for (const turn of byNumber.values()) complete(turn, told.length > 0);
  return [...byNumber.values()];
}

/** The position after a reply and its tools' results. */
export function endOf({ thread: { messages }, at }: Place): number {
  let next = at + 1;
  while (messages[next]?.role === "tool") next++;
  return next;
}

/** Works out from the calls what the recording does not say of a turn. */
function complete(turn: Turn, hasUsersSide: boolean): void {
  const called = turn.places.filter(({ call }) => call);
  const last = called.find(({ call }) => call?.answers) ?? likeliestAnswer(called);
  if (!last) return;
  turn.answeredAt = last;
  const closes = turn.places.some(({ call, before }) => !call && before === last);
  turn.answer ??= closes ? CLOSING_TEXT : last.call?.reply.message.text;
  if (hasUsersSide) return;
  const { thread, at, before } = called.find(isMain) as Place;
  const question = thread.messages.findLastIndex(
    ({ role }, index) => index < at && role === "user",
  );
  // A thread that begins in a later turn repeats a history that the user has had already.
  const from = before ? endOf(before) : turn.number > 0 ? question : 0;
  turn.messages = thread.messages.slice(Math.max(0, from), at);
}

/** The main agent has tools, writes no JSON, quotes no other thread's question, and ends last. */
function likeliestAnswer(places: readonly Place[]): Place | undefined {
  const threads = [...Map.groupBy(places, ({ thread }) => thread).values()];
  if (threads.length < 2) return places.at(-1);
  const questions = threads.map(([first]) => first?.thread.messages[first.at - 1]?.text ?? "");
  const ranked = threads.map((own, index) => {
    const last = own.at(-1) as Place;
    const { setup, atMs = 0, reply } = last.call as RecordedCall;
    const asked = questions[index] as string;
    const quotes = questions.some((other) => other.length < asked.length && asked.includes(other));
    const hasTools = setup.tools.length > 0 || own.length > 1;
    const rank = 4 * Number(hasTools) + 2 * Number(!setup.format) + Number(!quotes);
    return { last, rank, endMs: atMs + (reply.pace?.totalMs ?? 0) };
  });
  return ranked.sort((a, b) => a.rank - b.rank || a.endMs - b.endMs).at(-1)?.last;
}
