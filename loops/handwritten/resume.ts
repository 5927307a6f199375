// To resume, the loop runs again from its start. The journal stands in for the model and the tools
// until it runs out, so the loop itself knows nothing of crashes.
import type { AgentEvent, Stop } from "../../shared/agent/events.ts";
import type { Agent, Approval, RunRequest, RunResult, SavedLoop } from "../../shared/agent/loop.ts";
import type { Message, ToolCall, ToolMessage } from "../../shared/agent/messages.ts";
import type { Send } from "../../shared/agent/run.ts";
import type { Tool } from "../../shared/agent/tools.ts";
import type { Reply } from "../../shared/model/reply.ts";
import { needingApproval, SavedRun } from "../../shared/state/saved-run.ts";
import type { StoreSettings } from "../../shared/state/store.ts";
import { Journal, type JournalLine } from "./journal.ts";
import { runAgent } from "./loop.ts";
import type { ModelClient } from "./model.ts";

export function journaledLoop(client: ModelClient, settings: StoreSettings): SavedLoop {
  const journal = new Journal(settings);
  return {
    agent(spec): Agent {
      const model = client.forAgent(spec);
      const { tools } = spec;
      return {
        run: async (request) =>
          runAgent(model, tools, request, new JournaledRun(request, tools, journal, settings)),
      };
    },
    steps: async () =>
      journal.lines.flatMap((line) =>
        "message" in line ? [{ key: line.run, added: [line.message] }] : [],
      ),
    close: async () => journal.close(),
  };
}

/** A reply, and what has become of its calls. */
interface Round {
  readonly reply: Reply;
  readonly results: Map<string, ToolMessage>;
  asked?: boolean;
  verdict?: Approval;
}

class Paused extends Error {
  pending: readonly ToolCall[] = [];
}

class JournaledRun extends SavedRun {
  readonly #tools: readonly Tool[];
  readonly #journal: Journal;
  readonly #saved: Round[];
  #round: Round | undefined;
  #over = false;

  constructor(
    request: RunRequest,
    tools: readonly Tool[],
    journal: Journal,
    settings: StoreSettings,
  ) {
    const lines = journal.lines.filter(({ run }) => run === request.key);
    const books = lines.flatMap((line) => (line.type === "reply" ? line.books : []));
    super(request, books, settings);
    this.#tools = tools;
    this.#journal = journal;
    this.#saved = roundsOf(lines);
  }

  override limitReached(): Stop | undefined {
    return this.#saved.length > 0 ? undefined : super.limitReached();
  }

  override async callModel(history: readonly Message[], send: Send): Promise<Reply> {
    let round = this.#saved.shift();
    if (!round) {
      round = { reply: await super.callModel(history, send), results: new Map() };
      this.#save({ type: "reply", ...round.reply, books: this.totalsAfter(history) });
    }
    this.#round = round;
    this.verdict = round.verdict ?? this.#ask(round);
    return round.reply;
  }

  override recall(call: ToolCall): ToolMessage | undefined {
    return this.#round?.results.get(call.id);
  }

  override emit(event: AgentEvent): void {
    if (event.type === "tool_result" && !this.#over) this.#save(event);
    if (event.type === "end") this.#over = true;
    super.emit(event);
  }

  override fail(error: unknown, messages: readonly Message[]): RunResult {
    return error instanceof Paused
      ? this.pause(messages, error.pending)
      : super.fail(error, messages);
  }

  /** A verdict counts only for calls that an earlier run has shown to somebody. */
  #ask({ reply, results, asked }: Round): Approval | undefined {
    const pending = needingApproval(this.#tools, reply.message).filter(
      ({ id }) => !results.has(id),
    );
    if (pending.length === 0) return undefined;
    const verdict = asked ? this.request.decide?.(pending) : undefined;
    if (verdict) this.#save({ type: "verdict", verdict });
    else if (!asked) this.#save({ type: "end", stop: "paused" });
    if (!verdict) throw Object.assign(new Paused(), { pending });
    return verdict;
  }

  #save(event: object): void {
    this.#journal.append(this.request.key, event);
  }
}

function roundsOf(lines: readonly JournalLine[]): Round[] {
  const rounds: Round[] = [];
  for (const line of lines) {
    const round = rounds.at(-1);
    if (line.type === "reply") rounds.push({ reply: line, results: new Map() });
    else if (line.type === "tool_result") round?.results.set(line.message.callId, line.message);
    else if (round && line.type === "verdict") round.verdict = line.verdict;
    else if (round) round.asked = true;
  }
  return rounds;
}
