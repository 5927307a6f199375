// Where llama.cpp lives in the cache, and how it gets there.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

/** Pinned: flags, log lines and tool-call parsing change from one build to the next. */
const LLAMA_BUILD = "9222";

export const INSTALL_COMMAND = "node scripts/with-node.js scripts/llama/install.ts";

/** llama.cpp could not be installed or started. The message names the cause and the remedy. */
export class LlamaFailure extends Error {}

/** The path of llama-server, or undefined while the cache holds no whole install. */
export function installedServer(): string | undefined {
  const { program, complete } = paths();
  return existsSync(complete) && existsSync(program) ? program : undefined;
}

/** Takes llama.cpp from conda-forge unless the cache has it, and gives the path of llama-server. */
export function installServer(): string {
  const installed = installedServer();
  if (installed) return installed;

  const conda = ["micromamba", "mamba", "conda"].find(
    (name) => spawnSync(name, ["--version"]).status === 0,
  );
  if (!conda) {
    throw new LlamaFailure("llama.cpp comes from conda-forge. Put micromamba on the PATH.");
  }
  const { prefix, program, complete } = paths();
  console.error(`loop-bench: taking llama.cpp ${LLAMA_BUILD} from conda-forge, into ${prefix}`);
  mkdirSync(dirname(prefix), { recursive: true });
  rmSync(prefix, { recursive: true, force: true });

  const channel = ["--override-channels", "-c", "conda-forge"];
  const spec = `llama.cpp=${LLAMA_BUILD}=cpu*`;
  const { status } = spawnSync(conda, ["create", "-y", "-q", "-p", prefix, ...channel, spec], {
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0 || !existsSync(program)) {
    throw new LlamaFailure(`${conda} could not install ${spec}. Its output above says why.`);
  }
  // Written last, so that an interrupted install is never taken for a whole one.
  writeFileSync(complete, "");
  return program;
}

/** Runs a script's body, and shows a LlamaFailure as one line. */
export async function reportingFailure(main: () => void | Promise<void>): Promise<void> {
  try {
    await main();
  } catch (error) {
    if (!(error instanceof LlamaFailure)) throw error;
    console.error(`loop-bench: ${error.message}`);
    process.exitCode = 1;
  }
}

function paths(): { prefix: string; program: string; complete: string } {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "loop-bench");
  const prefix = join(cache, `llama.cpp-${LLAMA_BUILD}`);
  return { prefix, program: join(prefix, "bin/llama-server"), complete: join(prefix, ".complete") };
}
