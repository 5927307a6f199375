// A user's workload file, held to its shape. Whatever its code throws, the error names the file.

import { z } from "zod";
import { DEFAULT_LIMITS, type Limits } from "../../../shared/agent/limits.ts";
import type { Agent, Loop } from "../../../shared/agent/loop.ts";
import type { Script } from "../../../shared/agent/script.ts";
import { describeIssues, type Tool } from "../../../shared/agent/tools.ts";
import { InputError } from "../../../shared/input-error.ts";
import { isRecord } from "../../../shared/text/strings.ts";
import { onPrompts, untagged } from "../../../shared/workloads/one-agent.ts";
import type { OwnWorkload } from "../../../shared/workloads/own.ts";
import type { Job, Outcome } from "../../../shared/workloads/workload.ts";
import { Failure, workloadParty } from "../../core/failure.ts";
import { inTime } from "../../core/hangs.ts";
import { onConversations, type ScriptSource } from "../../traffic/play.ts";
import { importUserFile, shortCause } from "./user-code.ts";

/** A user's work: a file, recorded conversations, or both. */
export interface OwnWork {
  /** This is the name of the file, or else of the recording, without its folder. */
  readonly name: string;
  readonly file?: string;
  /** The built-in workload stands in place of a file. */
  readonly builtIn?: typeof CODING;
  /** The recording stays in the parent process, which hands over one conversation at a time. */
  readonly conversations?: ScriptSource;
  /** These hold where a run names none of its own. */
  readonly limits?: Partial<Limits>;
}

type RunOne = (job: Job) => Promise<Outcome>;

/** This name stands for the built-in workload wherever a workload file can be named. */
export const CODING = "coding";

const SEE = "See docs/own-workload.md.";
const aFunction = z.custom((value) => typeof value === "function", "expected a function");

// Strict, since a misspelt field would otherwise be ignored in silence.
const AgentSchema = z.strictObject({
  system: z.string(),
  tools: z
    .array(
      z.object({
        name: z.string().regex(/^[\w-]{1,64}$/, "expected 1 to 64 letters, digits, _ or -"),
        description: z.string(),
        parameters: z.record(z.string(), z.unknown(), "expected a tool from defineTool"),
        check: aFunction,
        run: aFunction,
      }),
    )
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "two share a name"),
  prompts: z.array(z.string().min(1)).optional(),
  limits: z
    .partialRecord(z.enum(Object.keys(DEFAULT_LIMITS)), z.number().min(0).or(z.literal(Infinity)))
    .optional(),
  script: aFunction.optional(),
});
const CustomSchema = z.strictObject({
  prepare: aFunction,
  tasks: z.int().positive().optional(),
  script: aFunction.optional(),
});
const ReplySchema = z
  .strictObject({
    reasoning: z.string().optional(),
    text: z.string().optional(),
    calls: z
      .array(z.object({ name: z.string(), args: z.record(z.string(), z.unknown()) }))
      .optional(),
  })
  .refine(
    ({ text, calls }) => text?.trim() || calls?.length,
    "expected text or calls, and no promise",
  );

export async function loadWorkloadFile(file: string): Promise<OwnWorkload> {
  if (file === CODING) {
    return (await import("../../../shared/workloads/coding/coding.ts")).codingWorkload();
  }
  const { default: workload } = await importUserFile(file, "workload file");
  if (!isRecord(workload)) {
    throw new InputError(
      `the workload file ${file} exports no workload. Write "export default defineWorkload({ ... })". ${SEE}`,
    );
  }
  const { error } = ("prepare" in workload ? CustomSchema : AgentSchema).safeParse(workload);
  if (error) throw failure(file, `has the wrong shape (${describeIssues(error)}). ${SEE}`);
  return workload as unknown as OwnWorkload;
}

export function guardedScript(file: string, script: Script): Script {
  return (request) => {
    const messages = request.messages.map(({ role, text }) => ({
      role,
      text: untagged(text),
    }));
    let reply: ReturnType<Script>;
    try {
      reply = script({ ...request, messages });
    } catch (error) {
      throw threw(file, "its script", error);
    }
    if (reply instanceof Promise) reply.catch(() => {});
    const { error } = ReplySchema.safeParse(reply);
    if (!error) return reply;
    throw failure(file, `gave no usable reply from its script (${describeIssues(error)}). ${SEE}`);
  };
}

export async function prepareOwn(given: Loop, work: OwnWork): Promise<RunOne> {
  const { builtIn, file = builtIn, conversations, limits } = work;
  const loop = limits ? withLimits(given, limits) : given;
  if (file === undefined) return onConversations(loop, conversations as ScriptSource);
  const workload = await loadWorkloadFile(file);
  // A loop turns a tool's error into an observation, so a broken tool would be timed as a fast one.
  let fault: unknown;
  const noted = (error: unknown): never => {
    fault ??= error;
    throw fault;
  };
  const watched: Loop = {
    close: () => loop.close(),
    agent({ system, tools }): Agent {
      try {
        const agent = loop.agent({
          system,
          tools: tools.map((one) => guardedTool(file, one, noted)),
        });
        return { run: (request) => agent.run(request).catch(noted) };
      } catch (error) {
        return noted(error);
      }
    },
  };
  const blame = (where: string, error: unknown): never => noted(threw(file, where, error));
  let runOne: RunOne;
  try {
    if ("prepare" in workload) runOne = workload.prepare(watched);
    else if (conversations) runOne = onConversations(watched, conversations, workload);
    else runOne = onPrompts(watched, workload);
  } catch (error) {
    return blame("prepare", error);
  }
  return async (job) => {
    let outcome: Outcome;
    try {
      outcome = await runOne(job);
    } catch (error) {
      return blame("a run", error);
    }
    if (fault) throw fault;
    if (typeof outcome?.stop === "string" && "transcript" in outcome) return outcome;
    throw failure(file, `gave no { stop, transcript } from a run. ${SEE}`);
  };
}

function withLimits(loop: Loop, limits: Partial<Limits>): Loop {
  return {
    close: () => loop.close(),
    agent(spec): Agent {
      const agent = loop.agent(spec);
      return {
        run: (request) => agent.run({ ...request, limits: { ...limits, ...request.limits } }),
      };
    },
  };
}

function guardedTool(file: string, tool: Tool, noted: (error: unknown) => never): Tool {
  const where = `the tool ${tool.name}`;
  const checked = (result: unknown): string =>
    typeof result === "string"
      ? result
      : noted(
          failure(file, `gave no text from ${where}. Return a string, as JSON.stringify does.`),
        );
  return {
    ...tool,
    run(args, signal): string | Promise<string> {
      const failed = (error: unknown): never => {
        if (signal.aborted) throw error; // The run is over, or has given up on the call.
        return noted(error instanceof Failure ? error : threw(file, where, error));
      };
      try {
        const result = tool.run(args, signal);
        if (typeof result === "string") return result;
        return inTime(Promise.resolve(result), workloadParty(file), where).then(checked, failed);
      } catch (error) {
        return failed(error);
      }
    },
  };
}

function threw(file: string, where: string, error: unknown): Failure {
  return failure(file, `threw in ${where}: ${shortCause(error)} Correct the file.`);
}

function failure(file: string, what: string): Failure {
  const party = workloadParty(file);
  return new Failure(`${party.name} ${what}`, party);
}
