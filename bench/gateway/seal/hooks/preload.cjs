// Runs first in each Node process of an agent. A connection to an outside host goes to the seal in
// its place, whichever client makes it, and a child process is sealed too. It also tells how much memory
// the process holds, which its resident size hides until a collection.
const children = require("node:child_process");
const { writeSync } = require("node:fs");
const { createServer, isIP, Socket } = require("node:net");
const { isMainThread } = require("node:worker_threads");

/** @typedef {Record<string, string | undefined>} Environment */

const text = process.env.LOOP_BENCH_SEAL;
if (text) {
  /** @type {import("../variables.ts").HookSettings} */
  const settings = JSON.parse(text);
  sealSockets(settings);
  if (process.platform === "linux" && isMainThread) offerHeap();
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

/** core/process-tree.ts asks here. @returns {void} */
function offerHeap() {
  createServer((socket) => {
    require("node:v8").setFlagsFromString("--expose-gc");
    const collect = require("node:vm").runInNewContext("gc");
    collect();
    collect(); // The first only starts to free the buffers.
    const { heapUsed, external } = process.memoryUsage();
    socket.on("error", () => {}).end(String(heapUsed + external));
  })
    .on("error", () => {})
    .listen({ path: `\0loop-bench-heap-${process.pid}`, exclusive: true })
    .unref();
}
