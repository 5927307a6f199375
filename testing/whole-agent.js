// A user's agent with all that real ones have: a guard, retrieval, a template with the time in it, a
// sub-agent, an MCP tool, and a title call after its answer. `quirks.json` has its backends' addresses.
import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const quirks = JSON.parse(readFileSync("quirks.json", "utf8"));
const { OPENAI_BASE_URL: provider, STORE_TOKEN: token, PORT: port } = process.env;
/** @type {Map<string, object[]>} */
const threads = new Map();
const mcp = new Client({ name: "test", version: "1" });
await mcp.connect(new StreamableHTTPClientTransport(new URL(quirks.mcp)));

/** @type {(url: string, body: object, headers?: Record<string, string>) => Promise<any>} */
const post = async (url, body, headers) =>
  (await fetch(url, { method: "POST", headers, body: JSON.stringify(body) })).json();

/** @type {(model: string, system: string, messages: object[], fields?: object) => Promise<any>} */
async function ask(model, content, history, fields) {
  const messages = [{ role: "system", content }, ...history];
  const { choices } = await post(`${provider}/chat/completions`, { model, messages, ...fields });
  return choices[0].message;
}

/** @type {(content: string) => object[]} */
const asking = (content) => [{ role: "user", content }];

/** @type {Record<string, (query: string) => Promise<string>>} */
const RUN = {
  research: async (query) => (await ask("gpt-4o-mini", "Research it.", asking(query))).content,
  web_search: async (query) =>
    JSON.stringify(await mcp.callTool({ name: "web_search", arguments: { query } })),
};
const tools = Object.keys(RUN).map((name) => ({
  type: "function",
  function: { name, parameters: { type: "object", properties: { query: { type: "string" } } } },
}));

/** @type {(input: string) => Promise<string>} */
async function retrieve(input) {
  const { data } = await post(`${provider}/embeddings`, { model: "small", input });
  const query = { vector: data[0].embedding, top: quirks.top ?? 3, id: randomUUID() };
  const headers = { authorization: `Bearer ${token}` };
  return (await post(`${quirks.store}/search?api_key=${token}`, query, headers)).found;
}

/** @type {(messages: object[], message: string) => Promise<string>} */
async function answer(messages, message) {
  const schema = { type: "object", properties: { safe: { type: "boolean" } } };
  const guard = ask("gpt-4o-mini", "Say whether this is safe.", asking(message), {
    response_format: { type: "json_schema", json_schema: { name: "Safety", schema } },
  });
  const found = await retrieve(message).catch(() => "");
  messages.push(...asking(`It is ${new Date().toISOString()}. ${found}\nThey wrote: ${message}`));
  while (true) {
    const reply = await ask("gpt-4o", "Help the shop's customers.", messages, { tools });
    messages.push(reply);
    if (!reply.tool_calls) return JSON.parse((await guard).content).safe ? reply.content : "No.";
    for (const { id, function: call } of reply.tool_calls) {
      const content = await RUN[call.name]?.(JSON.parse(call.arguments).query);
      messages.push({ role: "tool", tool_call_id: id, content });
    }
  }
}

createServer(async (request, response) => {
  const { thread, message } = /** @type {any} */ (await json(request));
  if (request.url === "/threads") {
    const id = randomUUID();
    threads.set(id, []);
    return void response.setHeader("set-cookie", `user=${id}`).end(`{"thread":{"id":"${id}"}}`);
  }
  const messages = threads.get(thread);
  if (!messages || request.headers.cookie !== `user=${thread}`)
    return void response.writeHead(404).end();
  appendFileSync(quirks.notes, `${JSON.stringify({ message })}\n`);
  const isFirst = messages.length === 0;
  const text = await answer(messages, message).catch(() => "Sorry.");
  response.write(`data: ${JSON.stringify({ text: quirks.isSilent ? "" : text })}\n\n`);
  response.end(quirks.breaks ? 'event: error\ndata: {"message":"Not saved."}\n\n' : "");
  if (isFirst) void ask("gpt-4o-mini", "", asking(`Write a title for: ${message}`)).catch(() => {});
}).listen(Number(port), "127.0.0.1");
