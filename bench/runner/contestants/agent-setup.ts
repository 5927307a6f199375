// All that is settled about an agent before it starts: where it runs, and with which environment.

import { readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { parseEnv } from "node:util";
import type { Settings } from "../../core/settings.ts";
import { outputOf, temporaryFolder } from "../../core/system.ts";
import { keepSecret } from "../../core/terminal.ts";
import { GATEWAY_STAND_IN } from "../../gateway/seal/hosts.ts";
import type { AgentFile } from "./agent-file.ts";
import {
  copyEntries,
  type Entry,
  entriesOf,
  placeFor,
  readSettingsFile,
  settingsFilesAbove,
  withMovedPaths,
} from "./copy.ts";
import { Dummies } from "./dummies.ts";
import { leadingTo, NO_REPORTING } from "./environment.ts";
import { placeholdersIn } from "./placeholders.ts";

export interface AgentSetup {
  /** Its folder is that of the copy. */
  readonly file: AgentFile;
  readonly env: Settings;
  readonly secrets: readonly string[];
  /** The variables that have a dummy in place of the user's value. */
  readonly replaced: readonly string[];
  readonly modelUrls: readonly string[];
  /** Whether this is its first trial, in which the seal also looks at its processes. */
  readonly isOnTrial?: boolean;
  /** The first trial sets this if another program, such as Docker, runs the agent for us. */
  isHandedOver?: boolean;
}

/** A user's project, as far as it is known before it is copied. */
export interface Project {
  readonly root: string;
  readonly entries: readonly Entry[];
  readonly dummies: Dummies;
}

const setups = new Map<AgentFile, AgentSetup>();

/** Copies the agent's repository, or else its folder, once for each command. */
export function agentSetupOf(file: AgentFile): AgentSetup {
  const setup = setups.get(file) ?? newSetup(file);
  setups.set(file, setup);
  return setup;
}

function newSetup(file: AgentFile): AgentSetup {
  const folder = realpathSync(file.folder);
  if (file.kind === "running" || file.links.some((link) => resolve(folder, link) === folder)) {
    return setupIn(folder, file, {
      root: folder,
      entries: [],
      dummies: dummiesFor(folder, [], file),
    });
  }
  const isIgnored = outputOf(folder, "git", "check-ignore", ".") !== undefined;
  const repository = isIgnored
    ? undefined
    : outputOf(folder, "git", "rev-parse", "--show-toplevel");
  const project = projectAt(repository ?? folder, file);
  const place = placeFor(project.root, temporaryFolder(), project.dummies);
  copyEntries(project.entries, { ...project, place });
  return setupIn(place, { ...file, folder: join(place, relative(project.root, folder)) }, project);
}

export function projectAt(root: string, file?: AgentFile): Project {
  const folder = file ? realpathSync(file.folder) : root;
  const entries = entriesOf(
    root,
    file?.links.map((link) => resolve(folder, link)),
  );
  const settings = entries.flatMap(({ path, kind }) =>
    kind === "settings" ? join(root, path) : [],
  );
  return { root, entries, dummies: dummiesFor(folder, settings, file) };
}

/** `place` is the project's copy, and the file's folder lies in that. */
export function setupIn(place: string, file: AgentFile, project: Project): AgentSetup {
  const { root, dummies } = project;
  const { secrets, replaced, modelUrls } = dummies;
  const leads = Object.entries(leadingTo(`${GATEWAY_STAND_IN}/v1`)).filter(
    ([name]) => !/^OPENAI_.*BASE/.test(name) || !usesAzure(project, relative(place, file.folder)),
  );
  const added = [...Object.entries(NO_REPORTING), ...leads].filter(
    ([name]) => !keptBy(file).includes(name),
  );
  const own = Object.entries(dummies.environment()).map(([name, value = ""]) => [
    name,
    withMovedPaths(value, { root, place }),
  ]);
  const env = {
    ...Object.fromEntries(own),
    ...Object.fromEntries(added),
    PWD: file.folder,
    LOOP_BENCH_COPY: JSON.stringify([root, place]),
  };
  return { file, env, secrets, replaced, modelUrls };
}

function dummiesFor(folder: string, files: readonly string[], agent?: AgentFile): Dummies {
  const read = (path: string): Settings => parseEnv(readSettingsFile(path));
  // An agent may choose its provider by which keys are set, so a sample's keys must not be.
  const loaded = settingsFilesAbove(folder).filter(
    (path) => !/example|sample|template/.test(basename(path)),
  );
  const dummies = new Dummies(
    { own: process.env, loaded: loaded.map(read), others: files.map(read) },
    agent && keptBy(agent),
  );
  for (const secret of dummies.secrets) keepSecret(secret);
  return dummies;
}

/** A real key is of use only at the provider's own address. */
function keptBy({ keepEnv, request }: AgentFile): string[] {
  const urls = Object.keys(leadingTo("")).filter((name) =>
    keepEnv.includes(name.replace(/_.*/, "_API_KEY")),
  );
  const hasOwnPort = !placeholdersIn(request?.url).includes("PORT");
  return [...keepEnv, ...urls, ...(hasOwnPort ? ["PORT"] : [])];
}

/** The clients for Azure refuse to start beside a base URL for OpenAI. The seal catches their calls. */
function usesAzure({ root, entries }: Project, folder: string): boolean {
  return entries.some(
    ({ path, kind }) =>
      kind === "file" &&
      /\.(py|[cm]?[jt]sx?)$/.test(path) &&
      !relative(folder, dirname(path)).startsWith("..") &&
      /Azure(Chat)?OpenAI\(/.test(readFileSync(join(root, path), "latin1")),
  );
}
