// The saved state of `ask` and `debate`: where it is, the record of its task, and the lease on it.
import { createHmac, randomBytes } from "node:crypto";
import { z } from "zod";
import type { Loop, Persistence, SavedLoop } from "../../shared/agent/loop.ts";
import type { Tool } from "../../shared/agent/tools.ts";
import { InputError } from "../../shared/input-error.ts";
import { openShelf } from "../../shared/state/shelf.ts";
import type { Place, Shelf } from "../../shared/state/store.ts";
import { parseJson } from "../../shared/text/strings.ts";
import { databaseFrom, type Settings } from "../core/settings.ts";
import { withoutSecrets } from "../core/terminal.ts";
import { checkStored } from "../core/version.ts";
import { CACHE_NAMES } from "../gateway/cache/models.ts";
import { PROFILES, type ProfileName } from "../gateway/profiles.ts";
import { AGENT_NAMES, kindOf } from "../registry.ts";
import { homeOf } from "../runner/provider.ts";
import { TaskSchema } from "./trace/tasks.ts";

export const DEFAULT_STATE = "scratch/state";
const RECORD_FORMAT = 1;

const names = z.array(z.string());
const positive = z.number().positive();

/** Only what is named here is stored. Keys come from the environment of each process. */
const FlagsSchema = z
  .object({
    corpus: z.string(),
    mcp: z.string(),
    mcpAllow: names,
    needsApproval: names,
    baseUrl: z.string(),
    model: z.string(),
    local: z.boolean(),
    api: z.literal("responses"),
    profile: z.enum(Object.keys(PROFILES) as ProfileName[]),
    cache: z.enum(CACHE_NAMES),
    stream: z.boolean(),
    maxSteps: positive,
    maxCost: positive,
    timeout: positive,
    contextTokens: positive,
    summarise: z.boolean(),
  })
  .partial()
  .extend({ loop: z.enum(AGENT_NAMES), seed: z.int() });

const RecordSchema = z.object({
  format: z.literal(RECORD_FORMAT),
  kind: z.literal("task"),
  date: z.string(),
  task: TaskSchema,
  flags: FlagsSchema,
  /** The task needs an MCP server that `flags` does not name, since its name may hold a key. */
  mcpWithheld: z.boolean(),
  /** A signature of each stored address by the key that went there. It does not reveal the key. */
  signatures: names.optional(),
});

export type TaskRecord = z.output<typeof RecordSchema>;

type Addresses = Pick<TaskRecord["flags"], "baseUrl" | "mcp">;

export interface Found {
  readonly place: Place;
  readonly record: TaskRecord;
}

export type CleanUps = (() => Promise<void>)[];

export function newId(): string {
  return `run-${randomBytes(5).toString("hex")}`;
}

export function newRecord(
  task: TaskRecord["task"],
  flags: Addresses,
  settings: Settings,
): TaskRecord {
  const mcpWithheld = flags.mcp !== undefined && !PLAIN_SERVER.test(flags.mcp);
  const signatures = keysFor(flags, settings).map(({ signature }) => signature);
  return RecordSchema.parse({
    format: RECORD_FORMAT,
    kind: "task",
    date: new Date().toISOString(),
    task,
    flags: { ...flags, mcp: mcpWithheld ? undefined : flags.mcp },
    mcpWithheld,
    ...(signatures.length > 0 && { signatures }),
  });
}

/**
 * Anyone may have written a record, and the user's keys may have changed since. So a stored address
 * gets a key only if it had that key before. `given` are the addresses on the command line.
 */
export function checkStoredAddresses(
  { place, record }: Found,
  given: Addresses,
  settings: Settings,
): void {
  const stranger = keysFor(record.flags, settings).find(
    ({ field, signature }) => given[field] === undefined && !record.signatures?.includes(signature),
  );
  if (!stranger) return;
  const { field, name, origin } = stranger;
  throw new InputError(
    `${place.id} calls ${origin}, and is not known to have used your ${name} there. To send that key, name the address with ${field === "mcp" ? "--mcp" : "--base-url"}. Otherwise unset the key.`,
  );
}

/** The keys that would go to these addresses, and have no address of their own beside them. */
function keysFor(
  flags: Addresses,
  settings: Settings,
): { field: keyof Addresses; name: string; origin: string; signature: string }[] {
  return (["baseUrl", "mcp"] as const).flatMap((field) => {
    const name = field === "mcp" ? "MCP_API_KEY" : "LLM_API_KEY";
    const [key, origin] = [settings[name], URL.parse(flags[field] ?? "")?.origin];
    if (!key || !origin?.startsWith("http") || (name === "LLM_API_KEY" && homeOf(settings, name)))
      return [];
    return {
      field,
      name,
      origin,
      signature: createHmac("sha256", key).update(origin).digest("hex").slice(0, 16),
    };
  });
}

/** A command line, a query or a longer path could hold a key. */
const PLAIN_SERVER = /^(bailian(:[\w-]+)?|https?:\/\/[\w.:[\]-]+(\/(mcp|sse))?\/?)$/;

/** Looks in the folder, and then in the database. */
export async function findTask(id: string, dir: string, settings: Settings): Promise<Found> {
  if (!/^\w[\w-]{0,63}$/.test(id)) {
    throw new InputError("that is no run's id. Give the one that ask or debate printed.");
  }
  const inFolder = await readRecord({ id, dir });
  if (inFolder) return inFolder;
  const database = databaseFrom(settings);
  const found = database && (await readRecord({ id, dir, database }));
  if (found) return found;
  throw new InputError(
    `there is no run ${id} in ${dir}${database ? " or in the database" : ""}. Check the id, and give the --state or DATABASE_URL that it began with.`,
  );
}

async function readRecord(place: Place): Promise<Found | undefined> {
  const shelf = await openShelf(place);
  const text = await shelf.readRecord().finally(() => shelf.close());
  if (text === undefined) return undefined;
  const record = checkStored(RecordSchema, parseJson(text), {
    name: `the record of ${place.id} in ${shelf.name}`,
    format: RECORD_FORMAT,
    remedy: "Restore it, or start again.",
  });
  return { place, record };
}

export function persistenceOf(loop: Loop, name: string): Persistence {
  if (loop.persistence && kindOf(name) === "builtIn") return loop.persistence;
  throw new InputError(
    `${name} cannot save its state. Choose handwritten, langgraph-stock or langgraph.`,
  );
}

/** Takes the lease, and opens the task's state. `cleanUps` gets what undoes both. */
export async function claim(
  persistence: Persistence,
  place: Place & { fresh: boolean },
  cleanUps: CleanUps,
): Promise<{ saved: SavedLoop; shelf: Shelf }> {
  const shelf = await openShelf(place);
  cleanUps.push(() => shelf.close());
  await shelf.lease();
  const saved = await persistence.open({ ...place, redact: withoutSecrets, fence: shelf.fence });
  cleanUps.push(() => saved.close());
  return { saved, shelf };
}

export function writeRecord(shelf: Shelf, record: TaskRecord): Promise<void> {
  return shelf.writeRecord(withoutSecrets(JSON.stringify(record)));
}

export function markForApproval(tools: readonly Tool[], marked: readonly string[] = []): Tool[] {
  const unknown = marked.find((name) => !tools.some((tool) => tool.name === name));
  if (unknown) {
    throw new InputError(
      `--needs-approval names no tool "${unknown}". Choose from: ${tools.map(({ name }) => name).join(", ")}.`,
    );
  }
  return tools.map((tool) =>
    marked.includes(tool.name) ? { ...tool, needsApproval: true } : tool,
  );
}
