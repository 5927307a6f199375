import { once } from "node:events";
import { createServer } from "node:net";

/**
 * Below the ephemeral ports, which begin at 32768: the system could give one of those to another
 * program while our server starts. Also below Kubernetes' node ports, which begin at 30000.
 */
const PORTS = { first: 11_000, count: 19_000 };

/** A port on loopback for a server that is yet to start. */
export async function freePort(): Promise<number> {
  const port = PORTS.first + Math.floor(Math.random() * PORTS.count);
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(server.close(), "close");
  return port;
}
