// A user's agent for tests, as a service or as a command. `quirks.json` beside it says what it does wrong.
import { spawn } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {{ role: string, content: string, tool_call_id?: string, tool_calls?: { id: string }[] }} Message */

const quirks = JSON.parse(readFileSync("quirks.json", "utf8"));
/** @type {Map<string, Message[]>} */
const threads = new Map();
const tools = [
  "find_order",
  ...Array.from({ length: quirks.moreTools ?? 0 }, (_, at) => `more_${at}`),
]
  .slice(quirks.lacksTool ? 1 : 0)
  .map((name) => ({ type: "function", function: { name, description: "Finds an order." } }));
let turns = 0;
/** @type {Promise<unknown> | undefined} */
let lock;

/** @type {(line: unknown) => void} */
const note = (line) => appendFileSync(quirks.notes, `${JSON.stringify(line)}\n`);

/** Runs the code of a quirk, and swallows its error. @type {(code?: string) => Promise<void>} */
async function perform(code) {
  if (code) note({ said: await new Function(`return ${code}`)().catch(String) });
}

/** @type {(messages: Message[]) => Promise<string>} */
async function answer(messages) {
  while (true) {
    if (quirks.waitMs) await sleep(quirks.waitMs);
    const stamp = quirks.stamps ? `It is ${process.hrtime.bigint()}.\n` : "";
    const system = {
      role: "system",
      content: stamp + "Help with orders, and be brief.\n".repeat(quirks.rules ?? 200),
    };
    const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
      method: "POST",
      body: JSON.stringify({
        model: quirks.model ?? "gpt-4o",
        tools,
        messages: [system, ...messages],
      }),
    });
    const { message } = /** @type {any} */ (await response.json()).choices[0];
    messages.push(message);
    if (!message.tool_calls?.length) return message.content;
    if (quirks.throwsOnCall) throw new Error("No such tool.");
    for (const { id } of message.tool_calls)
      messages.push({ role: "tool", tool_call_id: id, content: quirks.result ?? "Found." });
  }
}

note({ pid: process.pid, env: quirks.showsEnv && process.env });
console.log("The agent is starting.", quirks.showsEnv ? process.env.SHOP_TOKEN : "");
if (quirks.helper) {
  // It leaves the agent's group, and has no variable of its environment.
  const helper = spawn(process.execPath, ["-e", quirks.helper], {
    detached: true,
    env: {},
    stdio: "inherit",
  });
  note({ pid: helper.pid });
}
if (quirks.ignoresSigterm) process.on("SIGTERM", () => console.log("I will not stop."));
if (quirks.atEnd) process.on("SIGTERM", () => perform(quirks.atEnd).then(() => process.exit()));
await perform(quirks.atStart);

if (process.argv[2]) {
  const history = JSON.parse(process.argv[2]);
  note({ history });
  console.log(await answer(history));
} else if (quirks.noPort) setInterval(() => {}, 1_000);
else {
  createServer(async (request, response) => {
    const { thread_id: thread, message } = /** @type {any} */ (await json(request));
    const trouble = ++turns > (quirks.after ?? 0) && quirks.trouble;
    if (turns > (quirks.after ?? 0)) await perform(quirks.eachTurn);
    if (trouble === "crashes") throw new Error("The database is gone.");
    if (trouble === "tells") {
      console.error(`${readFileSync(".env.local", "utf8")}${message}`);
      return void response.writeHead(500).end(message);
    }
    if (trouble === "hangs") return;
    if (trouble === "apologises") return void response.end("Sorry, please try again.");
    if (trouble === "refuses") return void response.writeHead(422).end("No such field.");
    while (trouble === "floods")
      await new Promise((done) => process.stdout.write("Again.\n".repeat(1e5), done));
    const [before, own] = [lock, Promise.withResolvers()];
    lock = own.promise;
    if (quirks.locks) await before;
    const messages = (!quirks.forgets && threads.get(thread)) || [];
    threads.set(thread, messages);
    messages.push({ role: "user", content: message });
    response.write('event: start\ndata: {"role":"assistant"}\n\n');
    const text = await answer(messages).finally(() => own.resolve(undefined));
    if (!quirks.isSilent) response.write(`data: ${JSON.stringify({ text })}\n\n`);
    if (quirks.lingersMs) await sleep(quirks.lingersMs);
    response.end();
  }).listen(Number(process.env.PORT), "127.0.0.1", () => console.log("Listening."));
}
