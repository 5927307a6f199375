// How a project is installed and started, as far as its folder shows.

import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { quote } from "shlex";
import { InputError } from "../../../shared/input-error.ts";
import { readTextFile } from "../../../shared/text/files.ts";
import { isRecord, parseJson } from "../../../shared/text/strings.ts";
import { AGENT_FORMAT } from "../../runner/contestants/agent-file.ts";
import { isReserved } from "../../runner/contestants/contestant.ts";
import { langGraphServer, type Server, type Source, serverIn } from "./servers.ts";

export interface Project {
  readonly name: string;
  /** It is undefined where no file shows how. */
  readonly start?: string;
  readonly install?: string;
  /** Whether `install` has yet to make something that `start` needs. */
  readonly needsInstall: boolean;
  readonly server: Server;
  readonly isPython: boolean;
  /** Whether its own install brings loop-bench. */
  readonly hasLoopBench: boolean;
}

type Commands = Pick<Project, "start" | "install" | "needsInstall">;

interface Folder {
  has(path: string): boolean;
  /** It is empty for a file that does not exist. */
  textOf(path: string): string;
  readonly sources: readonly Source[];
}

/** The first file that a project has says how it is installed. */
const NODE_INSTALLS = {
  "package-lock.json": "npm ci",
  "pnpm-lock.yaml": "corepack pnpm install --frozen-lockfile",
  "yarn.lock": "corepack yarn install",
  "package.json": "npm install",
};
const PYTHON_MANIFESTS = ["uv.lock", "requirements.txt", "pyproject.toml"];
const PROGRAMS = ["server", "app", "main", "agent", "index"];
const NOT_SOURCE =
  /^(\..*|node_modules|venv|env|site-packages|dist|build|tests?|__tests__|examples?|docs?|scratch)$|\.(test|spec|d)\.\w+$/;
const MAX = { sources: 2_000, bytes: 2 ** 20 };
const ASGI_APP =
  /^(\w+)\s*(?::[^=\n]*)?=\s*(?:(?:\w+\.)?(?:FastAPI|Starlette|AGUIApp)|\w+\.to_ag_ui)\(/m;
/** With no flag it runs one job at a time, where a deployed server runs ten. */
const LANGGRAPH_FLAGS = "dev --no-browser --port $PORT --n-jobs-per-worker 10";
const LANGGRAPH_CLI = "langgraph-cli[inmem]";
/** A service with no `start` is taken to be running here. */
export const USUAL_PORT = 8000;

export function projectIn(path: string): Project {
  const has = (name: string): boolean => existsSync(join(path, name));
  const textOf = (name: string): string =>
    has(name) ? readTextFile(join(path, name), "manifest", 16 * MAX.bytes) : "";
  const folder = { has, textOf, sources: has("langgraph.json") ? [] : sourcesIn(path) };
  const config = has("langgraph.json") ? parseJson(textOf("langgraph.json")) : undefined;
  if (has("langgraph.json") && Object.keys(Object(config).graphs ?? {}).length === 0) {
    throw new InputError(
      'langgraph.json is no JSON object with "graphs". Correct it, and run init again.',
    );
  }
  const server = isRecord(config) ? langGraphServer(config) : serverIn(folder.sources);
  const inNode = nodeCommands(folder, server, Boolean(config));
  const isPython = isRecord(config)
    ? !/\.[cm]?[jt]s\b/.test(JSON.stringify(config.graphs))
    : (server.source?.path.endsWith(".py") ??
      (!inNode.start &&
        (PYTHON_MANIFESTS.some(has) || folder.sources.some(({ path }) => path.endsWith(".py")))));
  const name = basename(path).slice(0, 60);
  return {
    name: !name || isReserved(name) ? "my-agent" : name,
    ...(isPython ? pythonCommands(folder, server, Boolean(config)) : inNode),
    server,
    isPython,
    hasLoopBench: !isPython && textOf("package.json").includes('"agent-loop-bench"'),
  };
}

export function agentFileFor({ name, install, start, server }: Project): string {
  const fields = server.fieldsAt(`http://127.0.0.1:${start ? `\${PORT}` : USUAL_PORT}`);
  return `${JSON.stringify({ format: AGENT_FORMAT, name, install, start, ...fields }, null, 2)}\n`;
}

/** Those nearest to the folder come first. */
function sourcesIn(cwd: string): Source[] {
  return globSync("{,*/,*/*/,*/*/*/,*/*/*/*/,*/*/*/*/*/}*.{py,ts,mts,js,mjs}", {
    cwd,
    exclude: (path: string) => NOT_SOURCE.test(basename(path)),
  })
    .filter((path) => !path.split("/").some((part) => NOT_SOURCE.test(part)))
    .sort((a, b) => a.split("/").length - b.split("/").length || a.localeCompare(b))
    .slice(0, MAX.sources)
    .flatMap((path) => {
      const stats = statSync(join(cwd, path), { throwIfNoEntry: false });
      return stats?.isFile() && stats.size <= MAX.bytes
        ? { path, text: readFileSync(join(cwd, path), "utf8") }
        : [];
    });
}

function programIn({ has }: Folder, ...endings: string[]): string | undefined {
  return ["", "src/"]
    .flatMap((place) =>
      PROGRAMS.flatMap((name) => endings.map((ending) => `${place}${name}.${ending}`)),
    )
    .find(has);
}

function nodeCommands(folder: Folder, { source }: Server, isLangGraph: boolean): Commands {
  const { has, textOf } = folder;
  const scripts = Object(Object(parseJson(textOf("package.json"))).scripts);
  const packages = Object.entries(NODE_INSTALLS).find(([name]) => has(name))?.[1];
  const install =
    packages && scripts.build && !isLangGraph ? `${packages} && npm run build` : packages;
  const listens =
    source && !source.path.endsWith(".py") && /\.listen\(|\bserve\(/.test(source.text);
  const program = listens ? source.path : programIn(folder, "ts", "js", "mjs");
  const start = isLangGraph
    ? `npx --no langgraphjs ${LANGGRAPH_FLAGS}`
    : scripts.start
      ? "npm start"
      : program && `node ${quote(program)}`;
  const isUnbuilt = /^next start/.test(scripts.start) && !has(".next/BUILD_ID");
  return { start, install, needsInstall: Boolean(install) && (!has("node_modules") || isUnbuilt) };
}

function pythonCommands(folder: Folder, { source }: Server, isLangGraph: boolean): Commands {
  const { has, textOf, sources } = folder;
  const manifest = PYTHON_MANIFESTS.find(has);
  const venv =
    (manifest !== "uv.lock" &&
      ["venv", "env"].find((name) => has(`${name}/pyvenv.cfg`) && !has(".venv"))) ||
    ".venv";
  const cli =
    isLangGraph && !textOf(manifest ?? "uv.lock").includes("langgraph-runtime-inmem")
      ? ` ${quote(LANGGRAPH_CLI)}`
      : "";
  const install =
    manifest === "uv.lock"
      ? `uv sync --frozen${cli && ` && uv pip install${cli}`}`
      : manifest &&
        `python3 -m venv ${venv} && ${venv}/bin/pip install ${manifest === "requirements.txt" ? "-r requirements.txt" : "-e ."}${cli}`;

  const tool = isLangGraph ? "langgraph" : "python";
  const isInVenv = has(`${venv}/bin/${tool}`);
  // The packages may be in an environment that the user has activated, and CI will have them in the folder.
  const isActive = isLangGraph
    ? (process.env.PATH ?? "").split(delimiter).some((one) => existsSync(join(one, tool)))
    : Boolean(process.env.VIRTUAL_ENV ?? process.env.CONDA_PREFIX);
  const bare = isLangGraph ? tool : "python3";
  const run =
    isInVenv || (install && !isActive)
      ? `${venv}/bin/${tool}`
      : install
        ? `PATH="$PWD/${venv}/bin:$PATH" ${bare}`
        : bare;
  const needsInstall = Boolean(install) && !isInVenv && !isActive;
  // A deployed server lets a blocking call through, and so must the one that is measured.
  if (isLangGraph)
    return {
      start: `${run} ${LANGGRAPH_FLAGS} --no-reload --allow-blocking`,
      install,
      needsInstall,
    };

  const app = [...(source ? [source] : []), ...sources].find(
    ({ path, text }) => path.endsWith(".py") && ASGI_APP.test(text),
  );
  if (!app || /["']PORT["']/.test(app.text)) {
    const program = app?.path ?? source?.path ?? programIn(folder, "py");
    return { start: program && `${run} ${quote(program)}`, install, needsInstall };
  }
  const [, base = "", module = ""] = /^(src\/)?(.*)\.py$/.exec(app.path) ?? [];
  const target = quote(`${module.replaceAll("/", ".")}:${ASGI_APP.exec(app.text)?.[1]}`);
  return {
    start: `${run} -m uvicorn ${target} --port $PORT${base && " --app-dir src"}`,
    install,
    needsInstall,
  };
}
