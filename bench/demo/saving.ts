// Puts the loop of `ask` or `debate` on saved state, new or resumed.

import { resolve } from "node:path";
import type { RunOptions } from "../../shared/agent/loop.ts";
import type { Totals } from "../../shared/agent/sequence.ts";
import type { Place } from "../../shared/state/store.ts";
import { clip } from "../../shared/text/strings.ts";
import { makeFolder } from "../core/own-files.ts";
import { whereTyped } from "../core/paths.ts";
import type { Settings } from "../core/settings.ts";
import { databaseFrom } from "../core/settings.ts";
import { keepSecret, notify, terminalLine } from "../core/terminal.ts";
import type { LoopName } from "../registry.ts";
import { apiFrom, type Provider } from "../runner/provider.ts";
import {
  type CleanUps,
  claim,
  DEFAULT_STATE,
  type Found,
  newId,
  newRecord,
  persistenceOf,
  writeRecord,
} from "./state.ts";
import type { Setup, Task } from "./trace/tasks.ts";

export interface SavingFlags {
  readonly loop: LoopName;
  readonly corpus?: string;
  readonly mcp?: string;
  readonly state?: string;
  readonly needsApproval?: string[];
}

export interface Resumed extends Found {
  readonly decide: RunOptions["decide"];
  onEnd(): void;
}

export interface Saving {
  readonly place: Place;
  readonly setup: Setup;
  /** Why the run was stopped, if it lost its lease. */
  lost(): string | undefined;
  /** Takes back the flags that a resume stored, when it turns out that it cannot go on. */
  undo(): Promise<void>;
}

interface Circumstances {
  readonly task: Task;
  readonly flags: SavingFlags;
  readonly provider: Provider | undefined;
  readonly settings: Settings;
  readonly resumed: Resumed | undefined;
  readonly cleanUps: CleanUps;
}

/** Gives undefined unless the command asks for state. */
export async function startSaving(
  setup: Setup,
  { task, flags, provider, settings, resumed, cleanUps }: Circumstances,
): Promise<Saving | undefined> {
  if (!resumed && !flags.state && !flags.needsApproval) return undefined;
  for (const key of [settings.LLM_API_KEY, settings.BAILIAN_API_KEY, settings.MCP_API_KEY])
    keepSecret(key ?? "");
  const persistence = persistenceOf(setup.loop, flags.loop);
  const place = resumed?.place ?? {
    id: newId(),
    dir: flags.state ?? whereTyped(DEFAULT_STATE),
    database: persistence.spansMachines ? databaseFrom(settings) : undefined,
  };
  if (!place.database) makeFolder(place.dir, "state folder");
  const { saved, shelf } = await claim(persistence, { ...place, fresh: !resumed }, cleanUps);

  // What --live and a relative path mean now, they may not mean to the process that resumes.
  const corpus = flags.corpus && resolve(flags.corpus);
  const where = provider?.source
    ? { model: provider.source }
    : provider && { baseUrl: provider.baseUrl, model: provider.model };
  const record = newRecord(
    task,
    {
      ...flags,
      ...where,
      ...apiFrom(settings),
      ...(corpus && { corpus }),
    },
    settings,
  );
  const textOf = ({ flags, signatures }: typeof record): string =>
    JSON.stringify([flags, signatures]);
  const changed = resumed && textOf(record) !== textOf(resumed.record);
  if (!resumed) {
    // The state comes first, so that no record is ever without it.
    await writeRecord(shelf, record);
    notify(`Saving as ${place.id}, in ${shelf.name}.`);
  } else if (changed) {
    await writeRecord(shelf, { ...record, date: resumed.record.date });
  }

  const { leaseLost } = shelf;
  const signal = AbortSignal.any([leaseLost, setup.options.signal ?? leaseLost]);
  return {
    place,
    setup: {
      ...setup,
      loop: saved,
      options: { ...setup.options, signal, decide: resumed?.decide },
    },
    lost: () => leaseLost.reason?.message,
    undo: async () => (changed ? writeRecord(shelf, resumed.record) : undefined),
  };
}

/** How to go on after a stop. */
export function whatNext(place: Place, flags: SavingFlags, { stop, pending }: Totals): string {
  if (stop === "truncated") return "That reply is saved, and a resume gives it again.";
  const state = flags.state && !place.database ? ` --state ${shellWord(flags.state)}` : "";
  const command = `loop-bench resume ${place.id}${state}`;
  if (!pending) return `To go on: ${command}`;
  const calls = pending.map(
    ({ id, name, arguments: json }) => `${name} ${clip(json, 2_000)} (${id})`,
  );
  // With --call, a command that is sent twice cannot approve the next call too.
  const call = `--call ${shellWord(pending[0]?.id ?? "")}`;
  return `Waiting: ${terminalLine(calls.join(", "))}. To go on: ${command} ${call} --approve (or --reject)`;
}

function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
