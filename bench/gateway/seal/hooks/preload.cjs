// Runs first in each Node process of an agent. A connection to an outside host goes to the seal in
// its place, whichever client makes it, and a child process is sealed too.
const children = require("node:child_process");
const { writeSync } = require("node:fs");
const { isIP, Socket } = require("node:net");

/** @typedef {Record<string, string | undefined>} Environment */

const text = process.env.LOOP_BENCH_SEAL;
if (text) {
  /** @type {import("../variables.ts").HookSettings} */
  const settings = JSON.parse(text);
  sealSockets(settings);
  sealChildren((env) => {
    const sealed = { ...env, ...settings.variables, LOOP_BENCH_SEAL: text };
    for (const [name, prefix] of Object.entries(settings.prefixes)) {
      const [own, hook] = [env[name], prefix.slice(0, -1)];
      if (!own?.includes(hook)) Object.assign(sealed, { [name]: own ? prefix + own : hook });
    }
    return sealed;
  });
}

/**
 * @param {import("../variables.ts").HookSettings} settings
 * @returns {void}
 */
function sealSockets({ port: sealPort, direct }) {
  const isDirect = new RegExp(direct, "i");
  const connect = Socket.prototype.connect;
  /** @type {(this: Socket, ...args: any[]) => Socket} */
  Socket.prototype.connect = function (...args) {
    // net.connect passes its arguments as one list.
    const [first, second, third] = args.flat();
    const given = typeof first === "object" ? first : { port: first, host: second };
    const named = typeof given.host === "string" ? given.host.replace(/\.$/, "") : "";
    const host = isIP(named) && !isDirect.test(`${named}:`) ? given.servername || named : named;
    const isFile = given.path || Number.isNaN(Number(given.port));
    if (isFile || isDirect.test(`${host}:${given.port}`)) return Reflect.apply(connect, this, args);

    const target = `${isIP(host) === 6 ? `[${host}]` : host}:${given.port}`;
    // The line is written to the descriptor, since it must come before TLS.
    this.prependOnceListener("connect", () => {
      writeSync(Reflect.get(this, "_handle").fd, `CONNECT ${target} HTTP/1.1\r\nsilent: 1\r\n\r\n`);
    });
    const options = {
      ...given,
      host: "127.0.0.1",
      port: sealPort,
      family: 4,
      localAddress: undefined,
    };
    return Reflect.apply(connect, this, [
      options,
      [second, third].find((one) => typeof one === "function"),
    ]);
  };
}

/**
 * @param {(env: Environment) => Environment} sealed
 * @returns {void}
 */
function sealChildren(sealed) {
  // Every way to start a child without waiting ends in this method.
  const prototype = /** @type {any} */ (children.ChildProcess.prototype);
  const spawn = prototype.spawn;
  /** @type {(options: { envPairs?: string[] }) => unknown} */
  prototype.spawn = function (options) {
    const env = Object.fromEntries((options.envPairs ?? []).map((pair) => pair.split(/=(.*)/s)));
    const envPairs = Object.entries(sealed(env)).map((pair) => pair.join("="));
    return spawn.call(this, { ...options, envPairs });
  };
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const start = Reflect.get(children, name);
    /** @type {(...args: any[]) => unknown} */
    const startSealed = (...args) =>
      start(...args.map((one) => (one?.env ? { ...one, env: sealed(one.env) } : one)));
    Reflect.set(children, name, startSealed);
  }
}
