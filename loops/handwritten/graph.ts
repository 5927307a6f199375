// In an agent loop, the model chooses the next step. In a graph, the code does: a node changes the
// state, and a route reads the state and names the next node. A node can hold a whole agent loop.

export const END: unique symbol = Symbol("END");

const DEFAULT_MAX_STEPS = 25;

/** Gives the fields that it changes. `context` is what belongs to one run and is not state. */
export type Node<State, Context> = (
  state: Readonly<State>,
  context: Context,
) => Partial<State> | Promise<Partial<State>>;

/** The next node, or a function that chooses it. */
export type Route<State, Name> =
  Name | typeof END | ((state: Readonly<State>) => Name | typeof END);

/** Plain data, so one graph serves any number of runs at a time. */
export interface Graph<State, Context, Name extends string = string> {
  readonly start: NoInfer<Name>;
  readonly nodes: Readonly<Record<Name, Node<State, Context>>>;
  readonly routes: Readonly<Record<NoInfer<Name>, Route<State, NoInfer<Name>>>>;
}

export interface GraphOptions<Context> {
  /** Every node is given it. */
  readonly context?: Context;
  /** How many nodes may run, so that a cycle cannot go round forever. */
  readonly maxSteps?: number;
  /** No node starts once it has aborted. */
  readonly signal?: AbortSignal;
}

export interface GraphResult<State, Name> {
  readonly stop: "end" | "max_steps" | "aborted";
  readonly state: State;
  /** The nodes that ran, in order. */
  readonly path: readonly Name[];
}

/** Rejects with what a node throws, and when a route is missing or leads to no node. */
export async function runGraph<State extends object, Context, Name extends string>(
  { start, nodes, routes }: Graph<State, Context, Name>,
  input: State,
  { context, maxSteps = DEFAULT_MAX_STEPS, signal }: GraphOptions<Context> = {},
): Promise<GraphResult<State, Name>> {
  const path: Name[] = [];
  let state = input;
  let next: Name | typeof END = start;
  while (next !== END) {
    if (signal?.aborted) return { stop: "aborted", state, path };
    if (path.length >= maxSteps) return { stop: "max_steps", state, path };
    const node: Node<State, Context> = lookUp(nodes, next, "node");
    const route: Route<State, Name> = lookUp(routes, next, "route from");
    path.push(next);
    state = { ...state, ...(await node(state, context as Context)) };
    next = typeof route === "function" ? route(state) : route;
  }
  return { stop: "end", state, path };
}

/** A route may pass on a name that a model wrote, such as "constructor". */
function lookUp<Name extends string, T>(table: Record<Name, T>, name: Name, what: string): T {
  if (Object.hasOwn(table, name)) return table[name];
  throw new Error(`the graph has no ${what} "${name}". It has: ${Object.keys(table).join(", ")}.`);
}

/**
 * Does the work on all items side by side, and gives the results in the order of the items. After a
 * failure it starts no more, waits for those under way, and rejects with the first error.
 */
export async function parallel<Item, Result>(
  items: readonly Item[],
  work: (item: Item, index: number) => Result | Promise<Result>,
  { concurrency = Number.POSITIVE_INFINITY }: { concurrency?: number } = {},
): Promise<Result[]> {
  if (!(concurrency >= 1)) throw new RangeError("concurrency must be at least 1.");
  const waiting = items.entries(); // The lanes share it, so each item is taken once.
  const results: Result[] = [];
  const errors: unknown[] = [];

  async function lane(): Promise<void> {
    for (const [index, item] of waiting) {
      if (errors.length > 0) return;
      try {
        results[index] = await work(item, index);
      } catch (error) {
        errors.push(error);
      }
    }
  }

  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, lane));
  if (errors.length > 0) throw errors[0];
  return results;
}

export interface Reflection<Draft> {
  /** Is given the draft that was turned down, except in the first round. */
  write(rejected?: { draft: Draft; feedback: string }): Draft | Promise<Draft>;
  /** Says what is wrong with the draft, or gives null to accept it. */
  review(draft: Draft): string | null | Promise<string | null>;
  /** The most drafts that are written. The first always is. */
  readonly maxRounds: number;
}

export interface Reflected<Draft> {
  /** The last one, accepted or not. */
  readonly draft: Draft;
  readonly accepted: boolean;
  readonly rounds: number;
}

/** Writes, reviews and writes again, until a draft is accepted or the rounds run out. */
export async function reflect<Draft>(task: Reflection<Draft>): Promise<Reflected<Draft>> {
  let draft = await task.write();
  for (let rounds = 1; ; rounds++) {
    const feedback = await task.review(draft);
    const accepted = feedback === null;
    if (accepted || !(rounds < task.maxRounds)) return { draft, accepted, rounds };
    draft = await task.write({ draft, feedback });
  }
}
