// Reads the value of --mcp, and decides which key, if any, may go there. No I/O.
import { InputError } from "../../input-error.ts";
import { MIN_SECRET_CHARS } from "../../text/secrets.ts";
import { splitCommandLine } from "./command-line.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export type Target = HttpTarget | StdioTarget;

interface AnyTarget {
  /** Names the server in messages. It leaves out a query and arguments, which may hold keys. */
  readonly label: string;
  /** What must never be shown to the user or the model. */
  readonly secrets: readonly string[];
}

export interface HttpTarget extends AnyTarget {
  readonly kind: "http";
  readonly url: string;
  readonly key?: string;
  readonly bailian: boolean;
}

export interface StdioTarget extends AnyTarget {
  readonly kind: "stdio";
  readonly command: string;
  readonly args: readonly string[];
}

const BAILIAN_HOST = "dashscope.aliyuncs.com";
const BAILIAN_SERVICES = ["EnhancedSearch", "WebSearch"];

export function resolveTarget(value: string, env: Environment): Target {
  const target = value.trim();
  if (target.startsWith("stdio:")) return stdioTarget(target.slice("stdio:".length), env);
  if (/^bailian(:|$)/.test(target)) return httpTarget(bailianUrl(target), env);
  const url = URL.parse(target);
  if (url && /^https?:$/.test(url.protocol)) return httpTarget(url, env);
  throw new InputError(
    "--mcp names no server. Give an http(s) URL, bailian, bailian:WebSearch or stdio:COMMAND.",
  );
}

export function redact(text: string, { secrets }: Target): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
}

function stdioTarget(line: string, env: Environment): StdioTarget {
  const [command, ...args] = splitCommandLine(line);
  if (!command) {
    throw new InputError('--mcp stdio: has no command. Write it as --mcp "stdio:node server.js".');
  }
  return { kind: "stdio", command, args, label: `"${command}"`, secrets: secretsOf(env) };
}

function bailianUrl(target: string): URL {
  const service = target === "bailian" ? "EnhancedSearch" : target.slice("bailian:".length);
  if (!BAILIAN_SERVICES.includes(service)) {
    throw new InputError(
      "--mcp names an unknown Bailian service. Use bailian, bailian:WebSearch or the service's URL.",
    );
  }
  return new URL(`https://${BAILIAN_HOST}/api/v1/mcps/${service}/mcp`);
}

function httpTarget(url: URL, env: Environment): HttpTarget {
  if (url.username || url.password) {
    throw new InputError("the --mcp URL holds a user or password. Put the key in MCP_API_KEY.");
  }
  // A final dot names the same host.
  const bailian = url.hostname.replace(/\.$/, "") === BAILIAN_HOST;
  if (bailian && (url.protocol !== "https:" || url.port)) {
    throw new InputError(
      `BAILIAN_API_KEY goes to https://${BAILIAN_HOST} only. Use that scheme and its usual port.`,
    );
  }
  const key = bailian ? bailianKey(env) : readKey(env, "MCP_API_KEY");
  const secrets = secretsOf({ ...env, ...Object.fromEntries(url.searchParams) }, key);
  return { kind: "http", url: url.href, key, bailian, label: url.origin + url.pathname, secrets };
}

function bailianKey(env: Environment): string {
  const key = readKey(env, "BAILIAN_API_KEY");
  if (!key) {
    throw new InputError(
      "Bailian's MCP servers need BAILIAN_API_KEY. Set it to a general sk- key, in the " +
        "environment or .env. A Token Plan key (sk-sp-) cannot call MCP.",
    );
  }
  if (key.startsWith("sk-sp-")) {
    throw new InputError(
      "BAILIAN_API_KEY is a Token Plan key (sk-sp-), which cannot call MCP. " +
        "Set it to a general sk- key from the Bailian console.",
    );
  }
  return key;
}

function readKey(env: Environment, variable: string): string | undefined {
  const key = env[variable]?.trim();
  if (key && !/^[!-~]+$/.test(key)) {
    throw new InputError(
      `${variable} holds a space or a character that no header can carry. Set it to the key alone.`,
    );
  }
  return key || undefined;
}

/** Longest first, so that a key which holds another is hidden whole. */
function secretsOf(settings: Environment, sentKey?: string): string[] {
  const secrets = Object.entries(settings)
    .filter(([name]) => /(key|token|secret)$/i.test(name))
    .map(([, value = ""]) => value.trim())
    .filter((value) => value.length >= MIN_SECRET_CHARS);
  return [...new Set(sentKey ? [sentKey, ...secrets] : secrets)].sort(
    (a, b) => b.length - a.length,
  );
}
