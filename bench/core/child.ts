// Child processes that are called like objects. Neither they nor their helpers outlive the parent.

import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { enableCompileCache } from "node:module";
import { type BirpcReturn, createBirpc } from "birpc";
import { InputError } from "../../shared/input-error.ts";
import { clip, errorText } from "../../shared/text/strings.ts";
import type { Blame, Party } from "./failure.ts";
import { Failure } from "./failure.ts";
import { runnable } from "./paths.ts";
import { ProcessTree } from "./process-tree.ts";
import { temporaryFolder } from "./system.ts";

export interface Child<Api extends object> {
  readonly api: BirpcReturn<Api, object>;
  readonly pid: number;
  /** Rejects when the process ends. */
  readonly died: Promise<never>;
  stop(): Promise<void>;
}

const NO_TIMEOUT = -1;
const running = new Map<ChildProcess, ProcessTree>();
/** A helper that could not be ended may hold a dead child's standard error open. */
const LAST_OUTPUT_MS = 1_000;
/** A child is killed and cannot tidy up, so its temporary files go in a folder of its parent's. */
let childrenFolder: string | undefined;

process.on("exit", () => {
  for (const [child, tree] of running) {
    tree.end();
    child.kill();
  }
});

/** An error as it crosses between processes, which keep only the text of an `Error`. */
interface ErrorData extends Pick<Blame, "culprit" | "unquoted"> {
  readonly message: string;
  /** Whether the message was written for the user, and so names its own subject. */
  readonly worded: boolean;
}

/** Every call that fails rejects with a `Failure`. It blames `party`, unless the child blames another. */
export function startChild<Api extends object>(
  party: Party,
  file: URL,
  offered: object = {},
): Child<Api> {
  // A child that finds its code in this cache never loads Node's TypeScript stripper, whose memory
  // would be counted as the loop's.
  const NODE_COMPILE_CACHE = enableCompileCache().directory;
  childrenFolder ??= temporaryFolder();
  const tree = new ProcessTree();
  const env = { ...process.env, ...tree.env, NODE_COMPILE_CACHE, TMPDIR: childrenFolder };
  const child = fork(runnable(file), {
    env,
    execArgv: [], // A program that calls runSuite may have a loader, a debugger or --watch.
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  running.set(child, tree);
  child.once("exit", () => {
    tree.kill();
    setTimeout(() => child.stderr?.destroy(), LAST_OUTPUT_MS).unref();
  });
  let stderr = "";
  let death: Failure | undefined;
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-8_000);
  });
  const api = createBirpc<Api, object>(offered, {
    post: (message) => child.send(message, () => {}), // A dead child is reported on "close".
    on: (listener) => child.on("message", listener),
    timeout: NO_TIMEOUT,
    onRequest(request, next) {
      if (death) throw death;
      return next(request).catch((error: Failure | ErrorData) => {
        if (error instanceof Failure) throw error;
        const { message, worded, unquoted, culprit = party.culprit } = error;
        throw new Failure(worded ? message : `${party.name} failed: ${message}`, {
          ...party,
          culprit,
          unquoted,
        });
      });
    },
  });
  const closed = once(child, "close").then(
    ([code, signal]) => (signal ? `was ended by ${signal}` : `exited with code ${code}`),
    (error: Error) => `could not start (${error.message})`,
  );
  const died = closed.then((how) => {
    running.delete(child);
    const cause = /^.*(?:Error|ERROR)\b.*?:.*$/m.exec(stderr)?.[0];
    death = new Failure(`${party.name} ${how}${cause ? `: ${clip(cause, 300)}` : ""}.`, party);
    void api.$rejectPendingCalls(({ reject }) => reject(death as Failure));
    throw death;
  });
  died.catch(() => {});
  return {
    api,
    pid: child.pid as number,
    died,
    async stop(): Promise<void> {
      tree.isAlive(); // Some helpers can be found only while their parent lives.
      child.kill("SIGKILL");
      await closed;
    },
  };
}

/** The child's side. It ends with its parent, even one that was killed outright. */
export function serveParent<Parent extends object = object>(
  api: object,
): BirpcReturn<Parent, object> {
  process.on("disconnect", () => {
    ProcessTree.own().end();
    process.exit(1);
  });
  if (!process.connected) process.exit(1);
  process.on("SIGINT", () => {}); // Ctrl-C reaches the whole group. The parent decides what follows.
  return createBirpc<Parent, object>(api, {
    post: (message) => process.send?.(message),
    on: (listener) => process.on("message", listener),
    resolver:
      (_name, called) =>
      async (...args: unknown[]) => {
        try {
          return await called?.apply(api, args);
        } catch (error) {
          throw dataOf(error);
        }
      },
    timeout: NO_TIMEOUT,
  });
}

function dataOf(error: unknown): ErrorData {
  const failure = error instanceof Failure ? error : undefined;
  const worded = Boolean(failure) || error instanceof InputError;
  return {
    message: errorText(error),
    worded,
    culprit: failure?.culprit,
    unquoted: failure?.unquoted,
  };
}
