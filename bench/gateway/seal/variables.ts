// The variables that lead an agent's connections to its seal. Node and Python load a hook, which
// catches every client. Other programs get the usual variables for a proxy and its certificate.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { getCACertificates } from "node:tls";
import type { Settings } from "../../core/settings.ts";

/** What the hooks read from `LOOP_BENCH_SEAL`. */
export interface HookSettings {
  readonly port: number;
  /** A pattern for each "host:port" that the agent connects to by itself. */
  readonly direct: string;
  readonly certificate: string;
  /** A child process gets these, whichever environment its parent gives it. */
  readonly variables: Readonly<Record<string, string>>;
  /** It also gets each of these at the start of that variable's value. */
  readonly prefixes: typeof HOOKS;
  /** Whether the user has a proxy, through which the seal must send what it lets pass. */
  readonly hasProxy: boolean;
}

const FOLDER = join(import.meta.dirname, "hooks");

export const HOOKS = {
  NODE_OPTIONS: `--require ${JSON.stringify(join(FOLDER, "preload.cjs"))} `,
  PYTHONPATH: FOLDER + delimiter,
};

const PROXIES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
const BUNDLES = [
  "SSL_CERT_FILE",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "AWS_CA_BUNDLE",
  "GIT_SSL_CAINFO",
];

/** Writes the files by which an agent trusts the authority beside those that it trusted before. */
export function trustFiles(
  folder: string,
  certificate: string,
  user: Settings,
): Record<string, string> {
  const write = (name: string, earlier: string): [string, string] => {
    const path = join(folder, `${name}.pem`);
    writeFileSync(path, `${earlier}\n${certificate}`);
    return [name, path];
  };
  const named = (path = ""): string | undefined =>
    existsSync(path) ? readFileSync(path, "latin1") : undefined;
  const system = [...new Set(getCACertificates("system"))];
  const usual =
    named(user.SSL_CERT_FILE) ?? (system.length > 0 ? system : getCACertificates()).join("\n");
  return Object.fromEntries([
    write("LOOP_BENCH_CA", ""),
    write("NODE_EXTRA_CA_CERTS", named(user.NODE_EXTRA_CA_CERTS) ?? ""),
    ...BUNDLES.map((name) => write(name, named(user[name]) ?? usual)),
  ]);
}

export function sealVariables(
  { port, direct }: Pick<HookSettings, "port" | "direct">,
  { LOOP_BENCH_CA: certificate = "", ...trust }: Record<string, string>,
  user: Settings,
): Settings {
  const inBothCases = (name: string, value: string): string[][] =>
    [name, name.toLowerCase()].map((spelling) => [spelling, value]);
  const variables = {
    ...trust,
    NODE_USE_ENV_PROXY: "1", // For a process that has lost its hook, until that is noticed.
    ...Object.fromEntries([
      ...PROXIES.flatMap((name) => inBothCases(name, `http://127.0.0.1:${port}`)),
      ...inBothCases("NO_PROXY", "localhost,127.0.0.1,::1"),
    ]),
  };
  const hasProxy = PROXIES.some((name) => user[name] || user[name.toLowerCase()]);
  const hook: HookSettings = { port, direct, certificate, variables, prefixes: HOOKS, hasProxy };
  const hooked = Object.entries(HOOKS).map(([name, prefix]) => [
    name,
    user[name] ? prefix + user[name] : prefix.slice(0, -1),
  ]);
  return { ...variables, ...Object.fromEntries(hooked), LOOP_BENCH_SEAL: JSON.stringify(hook) };
}
