// A bookshop's support agent on LangChain, which streams its answer as server-sent events.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { MemorySaver } from "@langchain/langgraph";
import { createAgent, tool } from "langchain";
import { z } from "zod";

const systemPrompt = readFileSync(new URL("../policy.md", import.meta.url), "utf8");
const order = z.string().describe("The order number, such as LB-10001.");

// A real shop would call its own systems here.
const tools = [
  tool(({ order }) => JSON.stringify({ order, status: "shipped", total: 22.45, town: "Ludlow" }), {
    name: "get_order",
    description: "Gives an order's status, items, charges and town.",
    schema: z.object({ order }),
  }),
  tool(() => JSON.stringify({ event: "At the regional depot", workingDaysAgo: 5 }), {
    name: "track_parcel",
    description: "Gives the carrier's latest event for a shipped order.",
    schema: z.object({ order }),
  }),
  tool(({ query }) => JSON.stringify([{ title: query, price: 12.99, inStock: true }]), {
    name: "search_catalogue",
    description: "Finds up to three books by title, author or subject, with price and stock.",
    schema: z.object({ query: z.string().describe("A few words.") }),
  }),
  tool(({ order }) => `Order ${order} is cancelled.`, {
    name: "cancel_order",
    description: "Cancels an order that has not shipped, and refunds what was charged.",
    schema: z.object({ order }),
  }),
  tool(({ order, address }) => `Order ${order} now goes to ${address}.`, {
    name: "change_address",
    description: "Changes the delivery address of an order that has not shipped.",
    schema: z.object({ order, address: z.string().describe("The whole new address.") }),
  }),
  tool(({ order, amount }) => `${amount} is refunded on order ${order}.`, {
    name: "refund",
    description: "Refunds an amount to the card that paid for an order.",
    schema: z.object({ order, amount: z.number().describe("At most 60."), reason: z.string() }),
  }),
  tool(() => "A person will take over.", {
    name: "hand_over",
    description: "Passes the chat to a person. Say nothing more afterwards.",
    schema: z.object({ summary: z.string().describe("What the person needs to know.") }),
  }),
];

const checkpointer = new MemorySaver();
const agent = createAgent({ model: "openai:gpt-5", tools, systemPrompt, checkpointer });

const Chat = z.object({ thread_id: z.string(), message: z.string() });

createServer(async (request, response) => {
  try {
    const { thread_id, message } = Chat.parse(await json(request));
    const stream = await agent.stream(
      { messages: [{ role: "user", content: message }] },
      { configurable: { thread_id }, streamMode: "messages", recursionLimit: 100 },
    );
    response.setHeader("content-type", "text/event-stream");
    for await (const [{ type, text }] of stream) {
      if (type === "ai" && text) response.write(`data: ${JSON.stringify({ text })}\n\n`);
    }
  } catch (error) {
    console.error(error);
    response.statusCode = 500;
  }
  response.end();
}).listen(Number(process.env.PORT ?? 3000), process.env.HOST ?? "127.0.0.1");
