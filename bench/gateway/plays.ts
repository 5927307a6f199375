// Follows the conversations that are played to an agent. An agent sends no header of ours, so its
// calls are known by the tag in the user's messages.

import { contentText } from "../../shared/model/wire.ts";
import { playIn } from "../traffic/tag.ts";
import type { Call, Served } from "./call.ts";
import { runOf, UNNAMED } from "./ledger.ts";

/** What the gateway saw of one turn. */
export interface TurnAccount {
  /** Whether the reply that ends the turn went out whole. */
  readonly answered: boolean;
  readonly calls: number;
  readonly unmatchedCalls: number;
}

interface Turn {
  readonly number: number;
  readonly replyKeys: number[];
  calls: number;
  unmatchedCalls: number;
}

export class Plays {
  readonly #turns = new Map<string, Turn>();

  /** The key that one of our loops would have sent, so that both meet the same delays. */
  conversationOf({ request: { messages } }: Call): string | undefined {
    for (const { role, content } of messages.toReversed()) {
      const play = role === "user" && playIn(contentText(content));
      if (play) return this.keyOf(play);
    }
    return undefined;
  }

  keyOf(play: string): string {
    return `${play}/turn-${this.#turnOf(play).number}`;
  }

  served({ conversation }: Call, { replyKey, unmatched }: Served): void {
    const turn = this.#turnOf(runOf(conversation));
    turn.calls++;
    if (unmatched) turn.unmatchedCalls++;
    if (replyKey !== undefined) turn.replyKeys.push(replyKey);
  }

  /** Without a `replyKey`, as for a prompt with no recorded reply, any call answers the turn. */
  endTurn(play: string, replyKey: number | undefined): TurnAccount {
    const own = this.#turnOf(play);
    this.#turns.set(play, turnAt(own.number + 1));
    // A summary may have replaced every user message, or the agent may have removed the tag.
    const untagged = this.#turnOf(UNNAMED);
    const { calls, unmatchedCalls } = own.calls > 0 ? own : untagged;
    const takes = ({ replyKeys }: Turn, key: number): boolean =>
      replyKeys.includes(key) && replyKeys.splice(replyKeys.indexOf(key), 1).length > 0;
    const answered =
      replyKey === undefined ? calls > 0 : takes(own, replyKey) || takes(untagged, replyKey);
    return { answered, calls, unmatchedCalls };
  }

  #turnOf(play: string): Turn {
    const turn = this.#turns.get(play) ?? turnAt(1);
    this.#turns.set(play, turn);
    return turn;
  }
}

function turnAt(number: number): Turn {
  return { number, replyKeys: [], calls: 0, unmatchedCalls: 0 };
}
