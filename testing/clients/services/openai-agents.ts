// OpenAI Agents on its default model, with a session for each thread.
import { Agent, MemorySession, run, tool } from "@openai/agents";
import { z } from "zod";
import { MAX_STEPS, runTool, serve, setup } from "./service.ts";

const agent = new Agent({
  name: "Support",
  instructions: setup.system,
  tools: setup.tools.map(({ name, description, parameters }) =>
    tool({
      name,
      description,
      parameters: z.fromJSONSchema(parameters) as z.ZodObject,
      execute: runTool,
    }),
  ),
});
const sessions = new Map<string, MemorySession>();

serve(async function* (thread, message) {
  const session = sessions.get(thread) ?? new MemorySession();
  sessions.set(thread, session);
  const { finalOutput } = await run(agent, message, { session, maxTurns: MAX_STEPS });
  yield finalOutput ?? "";
});
