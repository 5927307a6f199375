import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "../../../testing/cli.ts";
import { isInstalled, PEER_NAMES, PEERS } from "./peers.ts";

const controlled = PEER_NAMES.filter((name) => PEERS[name].control);

test.for(controlled)(
  "%s acts on the conversation, and stays on loopback",
  async (name, { skip }) => {
    const pair = [name, PEERS[name].control];
    const missing = pair.filter((peer) => !isInstalled(peer));
    if (missing.length > 0 && process.env.LOOP_BENCH_REQUIRE_PEERS !== "1") {
      skip(`Run: npm run peers -- ${missing.join(" ")}`);
    }
    const blocked = join(tempFolder(), "blocked");
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ["--import", "./testing/loopback-only.js", "testing/peer-conversation.ts", ...pair],
      { cwd: ROOT, env: { ...process.env, BLOCKED_LOG: blocked } },
    );
    const [on, off] = Object.values(JSON.parse(stdout));

    expect(existsSync(blocked)).toBe(false);
    expect(off).toMatchObject({ stop: "answer", calls: 30, cacheRead: 0, cacheWrite: 0 });
    expect(on).toMatchObject({ stop: "answer", calls: 30, transcript: off.transcript });
    if (name.endsWith("-cache")) expect(on.cacheRead / on.input).toBeGreaterThan(0.85);
    else expect(on.lastInput).toBeLessThan(off.lastInput);
  },
);
