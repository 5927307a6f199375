// Imports the same conversations in each form, from a small and a large file, with the real command.
import { spawnSync } from "node:child_process";
import { appendFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { Failure } from "../../bench/core/failure.ts";
import { figure } from "../../bench/core/numbers.ts";
import { ROOT } from "../../bench/core/paths.ts";
import { temporaryFolder } from "../../bench/core/system.ts";
import { type Table, tableOf } from "../../bench/core/table.ts";
import { type ChatMessage, callsOf, conversation } from "./conversations.ts";
import type { Flags } from "./flags.ts";

/** The lines of one conversation. */
type Form = (messages: ChatMessage[], session: number) => string;
type Call = { id: string; session: string; at: number; sent: ChatMessage[]; reply: ChatMessage };

const lines = (records: readonly unknown[]): string =>
  records.map((one) => `${JSON.stringify(one)}\n`).join("");
const rowsOf = (messages: ChatMessage[], session: number): object[] =>
  messages.flatMap(({ role, content }) =>
    content && role !== "tool" ? { session, role, content } : [],
  );
const eachCall =
  (record: (call: Call) => object): Form =>
  (messages, number) =>
    lines(
      callsOf(messages).map(([sent, reply], call) =>
        record({
          id: `${number}-${call}`,
          session: `s${number}`,
          at: 1.76e12 + 1e5 * number + 1e3 * call,
          sent,
          reply,
        }),
      ),
    );

const FORMS: Record<string, Form> = {
  OpenTelemetry: eachCall(({ id, session, at, sent, reply }) => ({
    trace_id: id,
    span_id: id,
    start_time: at,
    end_time: at + 500,
    attributes: {
      "session.id": session,
      "gen_ai.input.messages": JSON.stringify(sent),
      "gen_ai.output.messages": JSON.stringify([reply]),
    },
  })),
  LangSmith: eachCall(({ id, session, at, sent, reply }) => ({
    id,
    trace_id: id,
    run_type: "llm",
    start_time: at,
    end_time: at + 500,
    extra: { metadata: { thread_id: session } },
    inputs: { messages: sent },
    outputs: { choices: [{ message: reply }] },
  })),
  Langfuse: eachCall(({ id, session, at, sent, reply }) => ({
    id,
    traceId: id,
    sessionId: session,
    type: "GENERATION",
    startTime: at,
    endTime: at + 500,
    input: sent,
    output: reply,
  })),
  LiteLLM: eachCall(({ id, at, sent, reply }) => ({
    id,
    call_type: "completion",
    startTime: at,
    endTime: at + 500,
    messages: sent,
    response: { choices: [{ message: reply }] },
  })),
  Snapshots: eachCall(({ session, sent, reply }) => ({ session, messages: [...sent, reply] })),
  "Rows as JSON Lines": (messages, session) => lines(rowsOf(messages, session)),
  "Rows as CSV": (messages, session) =>
    stringify(rowsOf(messages, session), { header: session === 0 }),
};

const TELL_MEMORY =
  "data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))";

export async function run({ quick, only = "" }: Flags): Promise<Table> {
  const [small, large] = quick ? [0.1, 0.2] : [10, 100];
  const rows = Object.entries(FORMS)
    .filter(([name]) => new RegExp(only).test(name))
    .slice(0, quick ? 1 : undefined)
    .map(([name, form]) => ({ name, few: measure(form, small), many: measure(form, large) }));
  return tableOf(rows, [
    { title: "Form", align: "left", cell: ({ name }) => name },
    { title: `ms per MB at ${small} MB`, cell: ({ few }) => figure(few.msPerMb) },
    { title: `at ${large} MB`, cell: ({ many }) => figure(many.msPerMb) },
    { title: "Ratio", cell: ({ few, many }) => `${figure(many.msPerMb / few.msPerMb, 2)}×` },
    { title: "Peak MB", cell: ({ many }) => figure(many.peakMb) },
  ]);
}

function measure(form: Form, megabytes: number): { msPerMb: number; peakMb: number } {
  const folder = temporaryFolder();
  const path = join(folder, "log");
  let count = 0;
  do appendFileSync(path, form(conversation(count), count++));
  while (statSync(path).size < megabytes * 1e6);
  const command = [
    join(ROOT, "bench/cli/main.ts"),
    "import",
    path,
    "--out",
    join(folder, "out"),
    "--json",
  ];
  const startedAt = performance.now();
  const { stdout, stderr } = spawnSync(process.execPath, ["--import", TELL_MEMORY, ...command], {
    encoding: "utf8",
  });
  const msPerMb = (performance.now() - startedAt) / megabytes;
  rmSync(folder, { recursive: true });
  if (JSON.parse(stdout || "{}").conversations !== count)
    throw new Failure(`the import went wrong: ${stdout}${stderr}`);
  return { msPerMb, peakMb: Number(stderr.trim().split("\n").at(-1)) / 1000 };
}
