// The versions of the packages that a user's own code runs on.

import { existsSync, globSync, readFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import type { AgentFile } from "./agent-file.ts";

export type Versions = Record<string, string>;

/** A project's manifest may not name these, since one brings the others. */
export const LANGCHAIN = [
  "langchain",
  "@langchain/langgraph",
  "@langchain/core",
  "@langchain/openai",
];

const FRAMEWORK =
  /langchain|langgraph|deepagents|openai|anthropic|^ai$|^@ai-sdk|pydantic-ai|crewai|llama-?index|mastra|strands|agno|autogen|litellm/;

export function isFramework(name: string): boolean {
  return FRAMEWORK.test(name);
}

/** Those of the packages that `importer`, a file or a URL, would load. */
export function versionsFrom(importer: string, names: readonly string[]): Versions {
  return Object.fromEntries(
    names.flatMap((name) => {
      const version = manifestOf(() => findPackageJSON(name, importer)).version;
      return version ? [[name, version]] : [];
    }),
  );
}

/** The dependencies of the Node project that holds this file. */
export function nodePackages(file: string): Versions {
  const path = resolve(file);
  const { dependencies = {} } = manifestOf(() => findPackageJSON(".", path));
  return versionsFrom(path, [...LANGCHAIN, ...Object.keys(dependencies)]);
}

/** Nothing is known of a service that is already running. */
export function agentPackages({ folder, start = "", command, kind }: AgentFile): Versions {
  if (kind === "running") return {};
  const words = command ?? start.split(/\s+/);
  const python = words.find((word) =>
    /^(python[\d.]*|uv|poetry|uvicorn|gunicorn|flask|fastapi|langgraph)$|\.py$/.test(
      basename(word),
    ),
  );
  return python ? pythonPackages(folder, python) : nodePackages(join(folder, "agent.json"));
}

/** Those of the environment that holds the program, or else of the folder's own. */
function pythonPackages(folder: string, program: string): Versions {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((bin) => join(bin, program));
  const found = program.includes("/") ? resolve(folder, program) : onPath.find(existsSync);
  const own = [join(folder, ".venv"), join(folder, "venv")];
  const prefixes =
    found && !/^(uv|poetry)$/.test(program) ? [dirname(dirname(found)), ...own] : own;
  const [installed = []] = prefixes
    .map((cwd) => globSync("lib/python*/site-packages/*.dist-info", { cwd }))
    .filter((paths) => paths.length > 0);
  return Object.fromEntries(
    installed.sort().map((path) => {
      const [name = "", version = ""] = basename(path, ".dist-info").split("-");
      return [name.replaceAll("_", "-").toLowerCase(), version];
    }),
  );
}

function manifestOf(find: () => string | undefined): { version?: string; dependencies?: Versions } {
  try {
    return JSON.parse(readFileSync(find() as string, "utf8"));
  } catch {
    return {};
  }
}
