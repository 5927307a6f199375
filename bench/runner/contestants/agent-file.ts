// An agent file says how to start a user's own program, and how to hand it a turn.

import { basename, dirname, resolve } from "node:path";
import { z } from "zod";
import { whereTyped } from "../../core/paths.ts";
import type { Results } from "../../core/results.ts";
import { readWrittenJson } from "../../core/version.ts";
import { isLoopback, withoutPort } from "../../gateway/seal/hosts.ts";
import { filled, placeholdersIn } from "./dialogue.js";

export const AGENT_FORMAT = 2;
/** A service that is already running calls the gateway here, unless its file names another port. */
export const USUAL_GATEWAY_PORT = 8787;

/** These placeholders hold the text of a conversation. */
const TEXTS: readonly string[] = ["MESSAGE", "HISTORY"];
/** Any other name is that of a captured value or of an environment variable. */
export const OWN_NAMES: readonly string[] = [...TEXTS, "CONVERSATION", "PORT"];
/** These stand for one message in "history". Elsewhere in a file of format 2, ID is new for each request. */
const MESSAGE_NAMES: readonly string[] = ["ID", "ROLE", "TEXT"];

const SHELL = /^(ba|z|da|k|fi)?sh$|^(cmd|powershell|pwsh)(\.exe)?$/;
const HOST = /^([\w*.-]+|[\da-f]*(:[\da-f]*){2,})$/i;
const text = z.string().trim().min(1);

// Both are strict, since a misspelt field would otherwise be ignored in silence.
const RequestSchema = z.strictObject({
  url: text,
  method: z.enum(["POST", "PUT", "GET"]).default("POST"),
  headers: z.record(z.string(), z.string()).default({}),
  body: z.json().optional(),
  capture: z.record(z.string().regex(/^\w+$/), text).optional(),
});

export type AgentRequest = z.output<typeof RequestSchema>;

const FieldsSchema = z.strictObject({
  format: z.literal([1, AGENT_FORMAT]),
  name: text.max(60).optional(),
  install: text.optional(),
  start: text.optional(),
  open: RequestSchema.optional(),
  request: RequestSchema.optional(),
  history: z.json().optional(),
  workspace: text.optional(),
  command: z
    .array(z.string(), "expected a list of the program and its arguments")
    .min(1)
    .optional(),
  gatewayPort: z.int().min(1).max(65_535).optional(),
  hosts: z.record(z.string(), z.enum(["allow", "block", "replay"])).default({}),
  keepEnv: z.array(text).default([]),
  links: z.array(text).default([]),
});

type Fields = z.output<typeof FieldsSchema>;

const FileSchema = FieldsSchema.superRefine((fields, context) => {
  const message = mistakeIn(fields);
  if (message) context.addIssue({ code: "custom", message });
});

export interface AgentFile extends Fields {
  /** The file as the user named it, which errors repeat. */
  readonly path: string;
  readonly folder: string;
  /** The name of its rows. */
  readonly name: string;
  readonly kind: NonNullable<Results["agents"]>[number]["kind"];
}

/** `at` is where the file lies, if that is a copy of the user's folder. */
export function readAgentFile(path: string, at = whereTyped(path)): AgentFile {
  const fields = readWrittenJson(FileSchema, at, {
    what: "agent file",
    shownAs: path,
    format: AGENT_FORMAT,
    remedy: "docs/own-agent.md describes the format.",
  });
  const kind = fields.command ? "command" : fields.start ? "service" : "running";
  return { ...fields, path, folder: dirname(resolve(at)), name: fields.name ?? path, kind };
}

function mistakeIn(fields: Fields): string | undefined {
  const { start, install, open, request, command, workspace, gatewayPort, hosts } = fields;
  const host = Object.keys(hosts).find(
    (name) =>
      !HOST.test(
        hosts[name] === "replay" && isLoopback(withoutPort(name)) ? withoutPort(name) : name,
      ),
  );
  if (host !== undefined) {
    return `"hosts" has ${JSON.stringify(host)}: write a name such as db.internal or *.example.com, with no scheme, port or path`;
  }
  const local = Object.keys(hosts).find((name) => isLoopback(name) && hosts[name] === "block");
  if (local) return `"hosts" cannot block ${local}, since an agent always reaches loopback`;
  if (command && (start || open || request))
    return '"command" stands in place of "start", "open" and "request"';
  if (workspace && !command)
    return '"workspace" is only for a "command", since a service has one folder for all conversations';
  if (!command && !request) return 'give "request" for a service, or "command" for a program';
  if (gatewayPort && (start || command)) {
    return '"gatewayPort" is only for a service that is already running';
  }
  const inShell = placeholdersIn([start, install]).find((name) => TEXTS.includes(name));
  if (inShell) return `"start" and "install" run in a shell, so they cannot hold \${${inShell}}`;
  if (!placeholdersIn(command ?? request).some((name) => TEXTS.includes(name))) {
    return `the agent would not get the user's message: put \${MESSAGE} or \${HISTORY} in "${command ? "command" : "request"}"`;
  }
  if (fields.history !== undefined && !placeholdersIn(fields.history).includes("TEXT")) {
    return `"history" is the shape of one message, so it needs \${TEXT}`;
  }
  if (command) return mistakeInCommand(command);
  const taken = capturedBy(fields).find((name) => OWN_NAMES.includes(name));
  if (taken)
    return `"capture" cannot set ${taken}, which is a placeholder of its own: choose another name`;
  const early = placeholdersIn(open).find((name) => capturedBy(fields).includes(name));
  if (early) return `"open" is sent first, so it cannot hold the captured \${${early}}`;
  if (open && originOf(open) !== originOf(request))
    return '"open" and "request" must go to the same host and port';
  return mistakeInRequest(request, fields) ?? (open && mistakeInRequest(open, fields));
}

/** The environment variables that the file's requests or its command name. */
export function variablesOf(file: Fields): string[] {
  const names = [
    ...placeholdersIn([file.command, file.open, file.request]),
    ...placeholdersIn(file.history).filter((name) => !MESSAGE_NAMES.includes(name)),
  ];
  const own = [...OWN_NAMES, ...capturedBy(file), ...(file.format > 1 ? ["ID"] : [])];
  return [...new Set(names)].filter((name) => !own.includes(name));
}

function capturedBy({ open, request }: Fields): string[] {
  return Object.keys({ ...open?.capture, ...request?.capture });
}

export function originOf(request: AgentRequest | undefined): string {
  return /^[^/]*\/\/[^/?]*/.exec(request?.url ?? "")?.[0] ?? "";
}

function mistakeInCommand(command: readonly string[]): string | undefined {
  for (const [at, argument] of command.entries()) {
    const name = placeholdersIn(argument).find((one) => TEXTS.includes(one));
    if (!name) continue;
    if (at === 0 || !/^(--?[\w-]+=)?\$\{\w+\}$/.test(argument)) {
      return `\${${name}} must be a whole argument of "command"`;
    }
    const hasShell = command.slice(0, at).some((word) => SHELL.test(basename(word)));
    if (hasShell && /^[-/]\w*c(ommand)?$/i.test(command[at - 1] ?? "")) {
      return `a shell would run \${${name}} as its script: pass it as a later argument`;
    }
  }
  return undefined;
}

function mistakeInRequest(request: Fields["request"], { start }: Fields): string | undefined {
  const { url = "", headers, method, body } = request ?? {};
  if (!start && placeholdersIn(url).includes("PORT")) {
    return `with no "start", the service is already running: write its port in place of \${PORT}`;
  }
  const parsed = URL.parse(filled(url, () => "1"));
  if (parsed?.protocol !== "http:" || !/^(127\.0\.0\.1|localhost|\[::1\])$/.test(parsed.hostname)) {
    return '"url" must start with http://127.0.0.1 or http://localhost, since the gateway is only there';
  }
  if (placeholdersIn([originOf(request), headers]).some((name) => TEXTS.includes(name))) {
    return "the text of a conversation cannot stand in a host or a header";
  }
  return method === "GET" && body !== undefined ? 'a GET has no "body"' : undefined;
}
