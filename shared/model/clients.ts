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
  #destroyed = false;

  constructor(origin: string) {
    this.#origin = origin;
  }

  /** The one that was used last is the most likely to be still open. */
  take(): Client {
    const idle = this.#idle.pop();
    if (idle) return idle;
    const client = new Client(this.#origin, { allowH2: false, connect: this.#connect });
    if (this.#destroyed) void client.destroy();
    else this.#all.push(client);
    return client;
  }

  /** Call it once the client's response has ended or failed. */
  giveBack(client: Client): void {
    this.#idle.push(client);
  }

  async destroy(): Promise<void> {
    this.#destroyed = true;
    await Promise.all(this.#all.map((client) => client.destroy()));
  }
}
