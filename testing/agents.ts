// A user's project with the test agent in it.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Results } from "../bench/core/results.ts";
import { tempFolder } from "./cli.ts";
import { imported, jsonLines, supportChat } from "./traffic.ts";

export const SERVICE = {
  format: 1,
  name: "support",
  start: "node agent.mjs",
  request: {
    url: `http://127.0.0.1:\${PORT}/chat`,
    body: { thread_id: `\${CONVERSATION}`, message: `\${MESSAGE}` },
  },
};

/** Six conversations of two turns and four calls each. */
export const CHATS = Array.from({ length: 6 }, (_, at) => ({ messages: supportChat(`A${at}`) }));

export interface Project {
  readonly cwd: string;
  write(name: string, content: unknown): void;
  behave(quirks: object): void;
  /** What the agent's processes have noted. */
  notes(): Record<string, unknown>[];
  survivors(): unknown[];
  results(suite?: string): Results;
  git(...args: string[]): string;
}

export function project(
  quirks: object = {},
  file: object = SERVICE,
  chats: unknown[] = CHATS,
): Project {
  const [cwd, notes] = [tempFolder(), join(tempFolder(), "notes")];
  const author = ["-c", "user.name=loop-bench", "-c", "user.email=", "-c", "commit.gpgsign=false"];
  const made: Project = {
    cwd,
    write: (name, content) =>
      writeFileSync(
        join(cwd, name),
        typeof content === "string" ? content : JSON.stringify(content),
      ),
    behave: (given) => made.write("quirks.json", { ...given, notes }),
    notes: () =>
      existsSync(notes)
        ? readFileSync(notes, "utf8")
            .trim()
            .split("\n")
            .map((line) => JSON.parse(line))
        : [],
    survivors: () => made.notes().flatMap(({ pid }) => (isRunning(pid) ? [pid] : [])),
    results: (suite = "workload") =>
      JSON.parse(readFileSync(join(cwd, `scratch/${suite}.json`), "utf8")),
    git: (...args) =>
      execFileSync("git", [...author, ...args], { cwd, encoding: "utf8", stdio: "pipe" }),
  };
  copyFileSync(join(import.meta.dirname, "agent.js"), join(cwd, "agent.mjs"));
  copyFileSync(imported(jsonLines(chats)).recording.path, join(cwd, "traffic.jsonl"));
  made.write("agent.json", file);
  made.behave(quirks);
  return made;
}

/** A process that has ended stays listed until its parent asks for it. */
export function isRunning(pid: unknown): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** The flags of the smallest run that plays every conversation. */
export function runOf(loops: string, ...more: string[]): string[] {
  const size = ["--no-warm-up", "--profile", "instant", "--concurrency", "1", "--rounds", "1"];
  return ["run", "--loops", loops, "--recording", "traffic.jsonl", ...size, ...more];
}
