// Preloaded into every process of a test. It refuses each connection beyond loopback before a packet
// leaves, and notes it in the file that BLOCKED_LOG names.
import { appendFileSync } from "node:fs";
import { Socket } from "node:net";

const connect = Socket.prototype.connect;

/**
 * @this {Socket}
 * @param {...any} args
 * @returns {Socket}
 */
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const host = (typeof first === "object" ? first.host : second) ?? "localhost";
  if (typeof host === "string" && !/^(127\.0\.0\.1|localhost|::1)$/.test(host)) {
    appendFileSync(String(process.env.BLOCKED_LOG), `${host}\n`);
    throw new Error(`blocked a connection to ${host}`);
  }
  return Reflect.apply(connect, this, args);
};
