// Where llama.cpp and the models live in the cache, and how llama.cpp gets there.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Failure } from "../core/failure.ts";
import { notify } from "../core/terminal.ts";

/** Pinned: flags, log lines and tool-call parsing change from one build to the next. */
const LLAMA_BUILD = "9222";
const SERVER = "llama-server";

export const INSTALL_COMMAND = "node scripts/with-node.js scripts/llama/install.ts";

export function cacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "loop-bench");
}

/** The path of llama-server, or undefined while the cache holds no whole install. */
export function installedServer(): string | undefined {
  const { program, complete } = paths();
  return existsSync(complete) && existsSync(program) ? program : undefined;
}

/** A user's own build comes first, since it may use their GPU. */
export function findServer(): string {
  return runs(SERVER) ? SERVER : installServer();
}

/** Takes llama.cpp from conda-forge unless the cache has it, and gives the path of llama-server. */
export function installServer(): string {
  const installed = installedServer();
  if (installed) return installed;

  const conda = ["micromamba", "mamba", "conda"].find(runs);
  const remedy = `Install llama.cpp, so that ${SERVER} is on the PATH`;
  if (!conda) {
    throw new Failure(
      `llama.cpp was not found. ${remedy}, or put micromamba there to have it taken from conda-forge.`,
    );
  }
  const { prefix, program, complete } = paths();
  notify(`Taking llama.cpp ${LLAMA_BUILD} from conda-forge (about 200 MB), into ${prefix}`);
  mkdirSync(dirname(prefix), { recursive: true });
  rmSync(prefix, { recursive: true, force: true });

  const channel = ["--override-channels", "-c", "conda-forge"];
  const spec = `llama.cpp=${LLAMA_BUILD}${process.platform === "darwin" ? "" : "=cpu*"}`;
  const { status } = spawnSync(conda, ["create", "-y", "-q", "-p", prefix, ...channel, spec], {
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0 || !existsSync(program)) {
    throw new Failure(
      `${conda} could not install ${spec}, and its output above says why. It needs the network. ${remedy}, or try again.`,
    );
  }
  // Written last, so that an interrupted install is never taken for a whole one.
  writeFileSync(complete, "");
  return program;
}

function runs(program: string): boolean {
  return spawnSync(program, ["--version"]).status === 0;
}

function paths(): { prefix: string; program: string; complete: string } {
  const prefix = join(cacheFolder(), `llama.cpp-${LLAMA_BUILD}`);
  return { prefix, program: join(prefix, "bin", SERVER), complete: join(prefix, ".complete") };
}
