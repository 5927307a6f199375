// What the services share: the prompt and tools in the file that AGENT_SETUP names, and a server.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { z } from "zod";

const Setup = z.object({
  system: z.string(),
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      parameters: z.object({
        type: z.literal("object"),
        properties: z.record(z.string(), z.looseObject({})),
        required: z.array(z.string()).default([]),
      }),
    }),
  ),
});
const Chat = z.object({ thread: z.string(), message: z.string() });

export const setup = Setup.parse(JSON.parse(readFileSync(String(process.env.AGENT_SETUP), "utf8")));

/** One airline turn takes more steps than most SDKs allow by default. */
export const MAX_STEPS = 30;

export const runTool = (): string => "Done.";

/** Sends each piece of an answer as soon as it is yielded. */
export function serve(answer: (thread: string, message: string) => AsyncIterable<string>): void {
  createServer(async (request, response) => {
    try {
      const { thread, message } = Chat.parse(await json(request));
      for await (const text of answer(thread, message)) response.write(text);
      response.end();
    } catch (error) {
      console.error(error);
      if (response.headersSent) response.destroy();
      else response.writeHead(500).end();
    }
  }).listen(Number(process.env.PORT), "127.0.0.1");
}
