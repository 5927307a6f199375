// The process that owns llama-server. It ends the server when the command ends, even by SIGKILL.
import { serveParent } from "../core/child.ts";
import { type LlamaServer, type ServerOptions, startServer } from "./server.ts";

let server: LlamaServer | undefined;

const keeper = {
  async start(options: Omit<ServerOptions, "env">): Promise<string> {
    // Settings such as LLAMA_ARG_THREADS pass. With a key, the server would refuse our calls.
    server = await startServer({ ...options, env: { ...process.env, LLAMA_API_KEY: undefined } });
    return server.baseUrl;
  },
  ended: async (): Promise<string | undefined> => server?.ended,
  stop: async (): Promise<void> => server?.stop(),
};

export type Keeper = typeof keeper;

// Death by a signal would skip the exit handler that ends the server.
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));
serveParent(keeper);
