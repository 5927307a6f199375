import type { Agent } from "../agent/loop.ts";
import { userMessage } from "../agent/messages.ts";
import { Sequence } from "../agent/sequence.ts";
import { BUNDLED_MOTIONS } from "../debate/motions.ts";
import { cycle } from "../random.ts";
import { loadCorpus } from "../tools/corpus.ts";
import { evidenceSearch } from "../tools/search.ts";
import type { Job, Outcome, Workload } from "../workloads/workload.ts";
import { WRITE } from "./nodes.ts";
import { type Graphs, type Pattern, patternOf, type Task } from "./patterns.ts";
import { ROLES, type Role, SEARCHERS, SYSTEM_PROMPTS } from "./roles.ts";

type Play = (task: Task) => Promise<string>;
type Agents = Readonly<Record<Role, Agent>>;

/** Two searches and an answer, with room to correct a few bad calls. */
const STEPS_PER_NODE = 6;

/** The graphs come from one engine, and the agents in their nodes from any loop. */
export function patternsOn(graphs: Graphs): Workload {
  const plays: Record<Pattern, Play> = {
    "single-call": (task) => task.ask("writer", WRITE),
    "single-agent": (task) => task.ask("analyst", WRITE),
    ...graphs,
  };
  return (loop, { motions = BUNDLED_MOTIONS, corpus }) => {
    const search = evidenceSearch(loadCorpus(corpus));
    const agentFor = (role: Role): Agent =>
      loop.agent({ system: SYSTEM_PROMPTS[role], tools: SEARCHERS.includes(role) ? [search] : [] });
    const agents = Object.fromEntries(ROLES.map((role) => [role, agentFor(role)])) as Agents;
    return (job) => brief(plays[patternOf(job.id)], agents, cycle(motions, job.number), job);
  };
}

/** The first agent that gives no answer ends the run, once those beside it have ended too. */
async function brief(play: Play, agents: Agents, claim: string, job: Job): Promise<Outcome> {
  const { id, number: _, ...options } = job;
  const maxSteps = options.limits?.maxSteps ?? STEPS_PER_NODE;
  const sequence = new Sequence(id, { ...options, limits: { ...options.limits, maxSteps } });
  const runs: Promise<unknown>[] = [];
  const errors: unknown[] = [];
  const task: Task = {
    async ask(role, prompt, turn = 1): Promise<string> {
      // With the id in it, a prompt finds in the cache only what its own run put there.
      const message = userMessage(`Briefing ${id}\nClaim: ${claim}\n\n${prompt}`);
      const run = sequence.run(agents[role], `${role}-${turn}`, [message]);
      runs.push(run.catch((error) => errors.push(error)));
      return (await run).text;
    },
  };

  let briefing: string | null = null;
  const { stop, error } = await sequence.play(async () => {
    try {
      briefing = await play(task);
    } catch (thrown) {
      await Promise.all(runs);
      throw errors[0] ?? thrown; // An engine may wrap the errors of its branches.
    }
  });
  return { stop, error, transcript: { briefing } };
}
