// Whether a peer's packages are there, and how to fetch them.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../shared/input-error.ts";
import { Failure } from "../failure.ts";
import { PEERS, type PeerName } from "../peers.ts";
import { ROOT } from "../root.ts";

/** Beside the code that runs, which in an installed package is the compiled one. */
export function peerFolder(peer: PeerName): string {
  return join(import.meta.dirname, "../../loops/peers", PEERS[peer].folder);
}

export function isPeer(loop: string): loop is PeerName {
  return Object.hasOwn(PEERS, loop);
}

/** At the version of its lock file. npm writes its own record last, so a broken install has none. */
export function isInstalled(peer: PeerName): boolean {
  const [wanted, present] = ["package-lock.json", "node_modules/.package-lock.json"].map((file) => {
    const path = join(peerFolder(peer), file);
    if (!existsSync(path)) return undefined;
    const { packages } = JSON.parse(readFileSync(path, "utf8"));
    return packages[`node_modules/${PEERS[peer].package}`]?.version;
  });
  return present !== undefined && present === wanted;
}

export function refuseMissing(loops: readonly string[] = []): void {
  const missing = loops.filter(isPeer).filter((peer) => !isInstalled(peer));
  if (missing.length === 0) return;
  const command = existsSync(join(ROOT, ".git")) ? "npm run peers --" : "npx loop-bench peers";
  const are = missing.length === 1 ? "is" : "are";
  throw new InputError(
    `${missing.join(", ")} ${are} not installed. Run: ${command} ${missing.join(" ")}`,
  );
}

export function install(peer: PeerName): void {
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  const { status } = spawnSync("npm", ["ci", ...flags], {
    cwd: peerFolder(peer),
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
  if (status === 0) return;
  throw new Failure(`npm ci failed in ${peerFolder(peer)}. Run it there to see why.`);
}
