import { once } from "node:events";
import { createServer } from "node:net";

/**
 * The system hands out ports from 32768 up to any program that asks, so a stranger could take one of
 * those while our server starts, and be mistaken for it. Kubernetes has those from 30000.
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
