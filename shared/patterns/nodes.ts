// What each node and route does, on either engine. A node reads some of the state, and gives the
// fields that it changes. A model may ignore the format that it was asked for, so each reader of a
// reply has a fallback, and every cycle has a bound.
import type { Task } from "./patterns.ts";
import { ACCEPTED, DESKS, MAX_PLAN_ITEMS } from "./roles.ts";

export const ANGLES = ["benefits", "costs", "risks"] as const;
export const MAX_DRAFTS = 3;
export const WRITE = "Write the briefing.";

const WHOLE_QUESTION = "What does the evidence say about the claim?";

export type Angle = (typeof ANGLES)[number];
export type Desk = (typeof DESKS)[number];

/** A graph has only the fields that its nodes use. */
export interface State {
  plan: readonly string[];
  desk: Desk;
  views: Partial<Record<Angle, string>>;
  notes: readonly string[];
  draft: string;
  drafts: number;
  /** Null once the reviewer has accepted the draft. */
  feedback: string | null;
}

type Has<Field extends keyof State> = Pick<State, Field>;

export async function makePlan(_: unknown, task: Task): Promise<Has<"plan">> {
  const reply = await task.ask("planner", "List the questions.");
  const items = reply.matchAll(/^[ \t]*(?:\d+(?:[.)][ \t]|、)|[-*•][ \t])[ \t]*(\S.*)$/gm);
  const plan = [...items].slice(0, MAX_PLAN_ITEMS).map(([, item = ""]) => item.trim());
  return { plan: plan.length > 0 ? plan : [WHOLE_QUESTION] };
}

export async function writeToPlan({ plan }: Has<"plan">, task: Task): Promise<Has<"draft">> {
  return { draft: await task.ask("writer", `Outline:\n${plan.join("\n")}\n\n${WRITE}`) };
}

export async function polish({ draft }: Has<"draft">, task: Task): Promise<Has<"draft">> {
  return { draft: await task.ask("editor", `Briefing:\n${draft}`) };
}

export async function classify(_: unknown, task: Task): Promise<Has<"desk">> {
  const reply = await task.ask("router", `Desks: ${DESKS.join(", ")}`);
  const words = reply.toLowerCase().split(/[^a-z]+/);
  const named = words.flatMap((word) => DESKS.filter((desk) => desk === word));
  return { desk: named[0] ?? "general" };
}

export async function writeAtDesk({ desk }: Has<"desk">, task: Task): Promise<Has<"draft">> {
  return { draft: await task.ask(desk, WRITE) };
}

export function weigh(angle: Angle): (_: unknown, task: Task) => Promise<Has<"views">> {
  return async (_, task) => ({
    views: { [angle]: await task.ask("panellist", `Angle: ${angle}`, angle) },
  });
}

export function mergeViews({ views }: Has<"views">, task: Task): Promise<Has<"draft">> {
  return summarise({ notes: ANGLES.flatMap((angle) => views[angle] ?? []) }, task);
}

export interface Assignment {
  readonly question: string;
  readonly index: number;
}

export function assignments({ plan }: Has<"plan">): Assignment[] {
  return plan.map((question, index) => ({ question, index }));
}

/** Gives its own note alone. The engine joins those of all the workers. */
export async function research({ question, index }: Assignment, task: Task): Promise<Has<"notes">> {
  return { notes: [await task.ask("researcher", `Question: ${question}`, index + 1)] };
}

/** Unlike a worker, a step of a plan is shown what the steps before it found. */
export async function executeStep(
  { plan, notes }: Has<"plan" | "notes">,
  task: Task,
): Promise<Has<"notes">> {
  const soFar = notes.length > 0 ? `\n\nFound so far:\n${notes.join("\n")}` : "";
  const prompt = `Question: ${plan[notes.length]}${soFar}`;
  return { notes: [...notes, await task.ask("researcher", prompt, notes.length + 1)] };
}

export function hasStepsLeft({ plan, notes }: Has<"plan" | "notes">): boolean {
  return notes.length < plan.length;
}

export async function gather(_: unknown, task: Task): Promise<Has<"notes">> {
  return { notes: [await task.ask("gatherer", "Gather the evidence.")] };
}

/** It sees the notes, and none of the searches behind them. */
export async function summarise({ notes }: Has<"notes">, task: Task): Promise<Has<"draft">> {
  return { draft: await task.ask("summariser", `Notes:\n${notes.join("\n")}`) };
}

export async function redraft(
  { draft, drafts = 0, feedback }: Partial<Has<"draft" | "drafts" | "feedback">>,
  task: Task,
): Promise<Has<"draft" | "drafts">> {
  const prompt = drafts > 0 ? `Briefing:\n${draft}\n\nFeedback: ${feedback}` : WRITE;
  return { draft: await task.ask("writer", prompt, drafts + 1), drafts: drafts + 1 };
}

export async function review(
  { draft, drafts }: Has<"draft" | "drafts">,
  task: Task,
): Promise<Has<"feedback">> {
  const reply = await task.ask("reviewer", `Briefing:\n${draft}`, drafts);
  const firstWord = /\p{L}+/u.exec(reply)?.[0];
  return { feedback: firstWord?.toUpperCase() === ACCEPTED ? null : reply };
}
