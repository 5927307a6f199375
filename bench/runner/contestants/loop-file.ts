// A loop from a user's file, held to the shape of the contract.

import { z } from "zod";
import { ABILITIES, type Ability, type LoopModule } from "../../../shared/agent/abilities.ts";
import { DEFAULT_LIMITS, MAX_TIMER_MS } from "../../../shared/agent/limits.ts";
import type { Agent, CreateLoop, Loop, RunRequest, RunResult } from "../../../shared/agent/loop.ts";
import { describeIssues } from "../../../shared/agent/tools.ts";
import { InputError } from "../../../shared/input-error.ts";
import { type Failure, loopFailure } from "../../core/failure.ts";
import { hangTimeoutMs } from "../../core/hangs.ts";
import { SIMULATED_MODEL } from "../../gateway/profiles.ts";
import { leadingTo } from "./environment.ts";
import { importUserFile, shortCause } from "./user-code.ts";

/** How long a run may outlast its own time limit before it counts as hung. */
const GRACE_MS = 2_000;
const SEE = "See docs/own-loop.md.";

const aFunction = z.custom((value) => typeof value === "function", "expected a function");
const aList = z.custom(Array.isArray, "expected an array");
const tokens = z.number().nullable();

const ModuleSchema = z.object({
  createLoop: aFunction,
  abilities: z.array(z.enum(Object.keys(ABILITIES) as Ability[])).optional(),
});
const LoopSchema = z.object({ agent: aFunction, close: aFunction });
const AgentSchema = z.object({ run: aFunction });
const ResultSchema = z.object({
  stop: z.string(),
  text: z.string(),
  added: aList,
  history: aList,
  modelCalls: z.number(),
  toolCalls: z.number(),
  usage: z.object({ input: tokens, output: tokens, cacheRead: tokens, cacheWrite: tokens }),
});

/** Whatever the file's code then throws, or if it hangs, the error names the file. */
export async function loadLoopFile(path: string, baseUrl?: string): Promise<LoopModule> {
  if (baseUrl) Object.assign(process.env, leadingTo(baseUrl));
  const exported = await importUserFile(path, "loop file");
  const { error } = ModuleSchema.safeParse({ ...exported });
  if (error) {
    throw new InputError(
      `the loop file ${path} has the wrong exports (${describeIssues(error)}). ${SEE}`,
    );
  }
  const module = exported as unknown as LoopModule;
  const createLoop: CreateLoop = (endpoint) => {
    // A second client, such as a summariser's, finds the same model in the environment.
    Object.assign(process.env, leadingTo(endpoint.baseUrl, endpoint.apiKey));
    // A real model may take its time. The simulator never does.
    const usualMs = endpoint.model === SIMULATED_MODEL ? hangTimeoutMs() : DEFAULT_LIMITS.timeoutMs;
    return new Guard(path, usualMs).loop(() => module.createLoop(endpoint));
  };
  return { ...module, createLoop };
}

class Guard {
  readonly #path: string;

  /** The limit of a run that names none. */
  readonly #usualMs: number;

  constructor(path: string, usualMs: number) {
    this.#path = path;
    this.#usualMs = usualMs;
  }

  loop(create: () => Loop): Loop {
    const loop = this.#made("createLoop", LoopSchema, create);
    return {
      persistence: loop.persistence,
      agent: (spec) => {
        const agent = this.#made("agent", AgentSchema, () => loop.agent(spec));
        return { run: (request) => this.#run(agent, request) };
      },
      close: async () => {
        try {
          await loop.close();
        } catch (error) {
          throw this.#threw("close", error);
        }
      },
    };
  }

  #made<T>(name: string, schema: z.ZodType, make: () => T): T {
    let made: T;
    try {
      made = make();
    } catch (error) {
      throw this.#threw(name, error);
    }
    return this.#checked(name, schema, made);
  }

  async #run(agent: Agent, request: RunRequest): Promise<RunResult> {
    const { timeoutMs = this.#usualMs } = request.limits ?? {};
    const { promise, resolve, reject } = Promise.withResolvers<RunResult>();
    const hung = (): void =>
      reject(this.#failure(`hangs: a run has not ended after ${timeoutMs / 1000} s. ${SEE}`));
    const timer = setTimeout(hung, Math.min(timeoutMs + GRACE_MS, MAX_TIMER_MS));
    Promise.resolve()
      .then(() => agent.run(request))
      .then(resolve, (error) => reject(this.#threw("run", error)));
    return this.#checked("run", ResultSchema, await promise.finally(() => clearTimeout(timer)));
  }

  #checked<T>(name: string, schema: z.ZodType, value: T): T {
    const { error } = schema.safeParse(value);
    if (!error) return value;
    throw this.#failure(`gave the wrong shape from ${name} (${describeIssues(error)}). ${SEE}`);
  }

  #threw(name: string, error: unknown): Failure {
    return this.#failure(`threw in ${name}: ${shortCause(error)} Correct the file.`);
  }

  #failure(what: string): Failure {
    return loopFailure(this.#path, `the loop file ${this.#path} ${what}`);
  }
}
