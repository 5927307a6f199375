// Child processes that are called like objects, and never outlive their parent.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { enableCompileCache } from "node:module";
import { type BirpcReturn, createBirpc } from "birpc";
import { clip } from "../../shared/text/strings.ts";
import { Failure } from "./failure.ts";
import { INSTALLED } from "./paths.ts";

export interface Child<Api extends object> {
  readonly api: BirpcReturn<Api, object>;
  /** Rejects when the process ends. */
  readonly died: Promise<never>;
  stop(): Promise<void>;
}

const NO_TIMEOUT = -1;
const running = new Set<ChildProcess>();

process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** If the child dies, every call to it rejects with a `Failure` that says so under its `name`. */
export function startChild<Api extends object>(
  name: string,
  file: URL,
  offered: object = {},
): Child<Api> {
  // A child that finds its code in this cache never loads Node's TypeScript stripper, whose memory
  // would be counted as the loop's.
  const env = { ...process.env, NODE_COMPILE_CACHE: enableCompileCache().directory };
  const child = fork(INSTALLED ? new URL(file.href.replace(/\.ts$/, ".js")) : file, {
    env,
    execArgv: [], // A program that calls runSuite may have a loader, a debugger or --watch.
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  running.add(child);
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
      return next(request);
    },
  });
  const closed = once(child, "close").then(
    ([code, signal]) => (signal ? `was ended by ${signal}` : `exited with code ${code}`),
    (error: Error) => `could not start (${error.message})`,
  );
  const died = closed.then((how) => {
    running.delete(child);
    const cause = /^.*(?:Error|ERROR)\b.*?:.*$/m.exec(stderr)?.[0];
    death = new Failure(
      `${name} ${how}${cause ? `: ${clip(cause, 300)}` : ""}. Stored results are unchanged.`,
    );
    void api.$rejectPendingCalls(({ reject }) => reject(death as Failure));
    throw death;
  });
  died.catch(() => {});
  return {
    api,
    died,
    async stop(): Promise<void> {
      child.kill("SIGKILL");
      await closed;
    },
  };
}

/** The child's side. It ends with its parent, even one that was killed outright. */
export function serveParent<Parent extends object = object>(
  api: object,
): BirpcReturn<Parent, object> {
  process.on("disconnect", () => process.exit(1));
  if (!process.connected) process.exit(1);
  process.on("SIGINT", () => {}); // Ctrl-C reaches the whole group. The parent decides what follows.
  return createBirpc<Parent, object>(api, {
    post: (message) => process.send?.(message),
    on: (listener) => process.on("message", listener),
    timeout: NO_TIMEOUT,
  });
}
