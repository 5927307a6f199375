import type { Socket } from "node:net";
import { buildConnector, Client } from "undici";

/**
 * A connection for each request in flight. undici's own pool looks through all of them for an idle
 * one, which at 5,000 took a fifth of the CPU time.
 */
export class Clients {
  readonly #origin: string;
  /** They share it, and with it their TLS sessions. */
  readonly #connect = buildConnector({ allowH2: false });
  readonly #all: Client[] = [];
  readonly #idle: Client[] = [];
  readonly #sockets = new Map<Client, Socket | null>();
  #destroyed = false;

  constructor(origin: string) {
    this.#origin = origin;
  }

  /** Gives a client for one request. The one that was used last is the most likely to be still open. */
  take(): Client {
    const idle = this.#idle.pop();
    if (idle) return idle;
    const connect: buildConnector.connector = (options, done) =>
      this.#connect(options, (...outcome) => {
        this.#sockets.set(client, outcome[1]);
        done(...outcome);
      });
    const client = new Client(this.#origin, { allowH2: false, connect });
    client.on("drain", () => this.#idle.push(client));
    if (this.#destroyed) void client.destroy();
    else this.#all.push(client);
    return client;
  }

  /** A server may answer before it has read the request, whose memory must then be free for another. */
  dropUnsent(client: Client): void {
    const socket = this.#sockets.get(client);
    if (socket?.writableLength) socket.destroy();
  }

  async destroy(): Promise<void> {
    this.#destroyed = true;
    await Promise.all(this.#all.map((client) => client.destroy()));
  }
}
