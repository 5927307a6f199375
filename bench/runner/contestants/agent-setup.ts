// All that is settled about an agent before it starts: where it runs, and with which environment.

import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { parseEnv } from "node:util";
import { InputError } from "../../../shared/input-error.ts";
import type { Settings } from "../../core/settings.ts";
import { outputOf, temporaryFolder } from "../../core/system.ts";
import { keepSecret } from "../../core/terminal.ts";
import { GATEWAY_STAND_IN } from "../../gateway/seal/hosts.ts";
import type { OtherPrompts } from "../../traffic/fit.ts";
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
import { placeholdersIn } from "./dialogue.js";
import { Dummies } from "./dummies.ts";
import { leadingTo, NO_REPORTING } from "./environment.ts";

export interface AgentSetup {
  /** Its folder is that of the copy. */
  readonly file: AgentFile;
  readonly env: Settings;
  readonly secrets: readonly string[];
  /** The variables that have a dummy in place of the user's value. */
  readonly replaced: readonly string[];
  readonly modelUrls: readonly string[];
  /** The user's variables, whether from the environment or from a file, with the secret ones as values. */
  readonly variables: Readonly<Record<string, string | null>>;
  /** The repository of its workspace, which the copy of the project lacks. */
  readonly workspaceHistory?: string;
  readonly isRecorded?: boolean;
  /** Whether each reply is searched for the model's answer, even where the recording does not say that it was there. */
  readonly notesAnswers?: boolean;
  /** Whether this is its first trial, in which the seal also looks at its processes. */
  readonly isOnTrial?: boolean;
  /** The first trial sets this if another program, such as Docker, runs the agent for us. */
  isHandedOver?: boolean;
  /** The first trial sets this for an agent that has neither the recorded system prompt nor its tools. */
  otherPrompts?: OtherPrompts;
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
  const { secrets, replaced, modelUrls, variables } = dummies;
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
  const workspaceHistory = historyOfWorkspace(file, join(root, relative(place, file.folder)));
  return { file, env, secrets, replaced, modelUrls, variables, workspaceHistory };
}

/** Throws an `InputError` for a workspace that is no folder. `original` is the user's own folder of the file. */
function historyOfWorkspace(
  { path, folder, workspace }: AgentFile,
  original: string,
): string | undefined {
  if (!workspace) return undefined;
  if (!statSync(resolve(folder, workspace), { throwIfNoEntry: false })?.isDirectory()) {
    throw new InputError(
      `the "workspace" of ${path} is no folder. Name one by its path from the agent file.`,
    );
  }
  const history = resolve(original, workspace, ".git");
  return existsSync(join(history, "HEAD")) ? history : undefined;
}

/** The variables in which the agent has dummies for model keys and cloud credentials. */
export function keysOf(file: AgentFile): string[] {
  return [
    ...dummiesFor(realpathSync(file.folder), [], file).replaced,
    "GOOGLE_APPLICATION_CREDENTIALS",
  ];
}

/** All that the agent finds in the environment and in its settings files. */
export function settingsOf({ folder }: AgentFile): Settings {
  return Object.assign({}, ...loadedSettings(realpathSync(folder)).reverse(), process.env);
}

/** An agent may choose its provider by which keys are set, so a sample's keys must not be. */
function loadedSettings(folder: string): Settings[] {
  const isLoaded = (path: string): boolean => !/example|sample|template/.test(basename(path));
  return settingsFilesAbove(folder).filter(isLoaded).map(readSettings);
}

function readSettings(path: string): Settings {
  return parseEnv(readSettingsFile(path));
}

function dummiesFor(folder: string, files: readonly string[], agent?: AgentFile): Dummies {
  const dummies = new Dummies(
    { own: process.env, loaded: loadedSettings(folder), others: files.map(readSettings) },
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
