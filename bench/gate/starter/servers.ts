// The usual kinds of server: how each is known in a project's source, and the requests that it takes.

import { isRecord } from "../../../shared/text/strings.ts";

export interface Source {
  /** From the project's folder. */
  readonly path: string;
  readonly text: string;
}

export interface Server {
  /** Such as "an AG-UI endpoint". It is undefined where the requests are only a guess. */
  readonly kind?: string;
  /** The file that has its route. */
  readonly source?: Source;
  /** The agent file's fields, for a service at this origin. */
  fieldsAt(origin: string): object;
}

const [CONVERSATION, MESSAGE, HISTORY, ID, ROLE, TEXT] = [
  "CONVERSATION",
  "MESSAGE",
  "HISTORY",
  "ID",
  "ROLE",
  "TEXT",
].map((name) => `\${${name}}`);

/** A route as Express, Hono, Fastify, FastAPI, Flask and Starlette declare one, or as plain code tests for it. */
const ROUTE =
  /(?:\b(?:app|router|server|fastify|api)\.(?:post|route|api_route|all)\(\s*|\bRoute\(\s*|\b(?:url|path|pathname)\s*[!=]==?\s*|_endpoint\([^()]*?|\bpath\s*=\s*)["'`](\/[\w/.-]*)["'`]/g;

const KINDS: readonly {
  kind: string;
  sign: RegExp;
  route?: RegExp;
  usualPath: string;
  fields: { history?: object; body: object };
}[] = [
  {
    kind: "an AG-UI endpoint",
    sign: /to_ag_ui\(|\bAGUI(App|Adapter)\b[.(]|handle_ag_ui_request\(|\badd_\w+_endpoint\(|\bRunAgentInput(Schema)?\b/,
    usualPath: "/",
    fields: {
      history: { id: ID, role: ROLE, content: TEXT },
      body: {
        threadId: CONVERSATION,
        runId: ID,
        state: {},
        messages: HISTORY,
        tools: [],
        context: [],
        forwardedProps: {},
      },
    },
  },
  {
    kind: "the AI SDK's chat route",
    sign: /\b(convertToModelMessages|toUIMessageStreamResponse|(create|pipe)(Agent)?UI(Message)?Stream\w*)\(/,
    usualPath: "/api/chat",
    fields: {
      history: { id: ID, role: ROLE, parts: [{ type: "text", text: TEXT }] },
      body: { id: CONVERSATION, messages: HISTORY, trigger: "submit-message" },
    },
  },
  {
    kind: "an OpenAI-compatible endpoint",
    sign: /chat\/completions/,
    route: /chat\/completions$/,
    usualPath: "/v1/chat/completions",
    fields: { body: { model: "agent", messages: HISTORY, stream: true } },
  },
];

export function langGraphServer(config: Record<string, unknown>): Server {
  const graphs = Object.keys(isRecord(config.graphs) ? config.graphs : {});
  const graph =
    graphs.find((name) => name === "agent") ??
    graphs.find((name) => !/index|ingest/.test(name)) ??
    graphs[0];
  const input = { messages: [{ role: "user", content: MESSAGE }] };
  return {
    kind: `LangGraph Server, with the graph "${graph}"`,
    fieldsAt: (origin) => ({
      open: { url: `${origin}/threads`, body: {}, capture: { THREAD: "thread_id" } },
      request: {
        url: `${origin}/threads/\${THREAD}/runs/stream`,
        body: { assistant_id: graph, input, stream_mode: ["messages-tuple", "values"] },
      },
    }),
  };
}

export function serverIn(sources: readonly Source[]): Server {
  for (const { kind, sign, route, usualPath, fields } of KINDS) {
    const signed = sources.filter(({ text }) => sign.test(text));
    const routed = signed.flatMap((source) => {
      const path = routeOf(source, sign, route);
      return path ? { source, path } : [];
    });
    const { source, path = usualPath } = routed.find((one) => one.path === usualPath) ??
      routed[0] ?? { source: route ? undefined : signed[0] };
    const { history, body } = fields;
    if (source)
      return {
        kind,
        source,
        fieldsAt: (origin) => ({ request: { url: origin + path, body }, history }),
      };
  }
  const routes = sources.flatMap((source) =>
    [...source.text.matchAll(ROUTE)].map(([, path]) => ({ source, path })),
  );
  const { source, path = "/chat" } = routes.find((one) => /chat/.test(one.path ?? "")) ?? {};
  const body = { thread_id: CONVERSATION, message: MESSAGE };
  return { source, fieldsAt: (origin) => ({ request: { url: origin + path, body } }) };
}

/** In Next.js, a route is a file's path. Elsewhere it is the one that is declared nearest to the sign's last use. */
function routeOf({ path, text }: Source, sign: RegExp, wanted = /./): string | undefined {
  const [, folders] = /^(?:src\/)?app(\/.*)\/route\.[jt]s$/.exec(path) ?? [];
  if (folders) return [folders.replace(/\/\([^/]*\)/g, "")].find((one) => wanted.test(one));
  const signAt = [...text.matchAll(new RegExp(sign, "g"))].at(-1)?.index ?? 0;
  const routes = [...text.matchAll(ROUTE)].filter(([, route = ""]) => wanted.test(route));
  const [, prefix = ""] = /\bAPIRouter\([^()]*prefix\s*=\s*["']([\w/-]+)/.exec(text) ?? [];
  const [, route] = routes.findLast(({ index }) => index <= signAt) ?? routes[0] ?? [];
  return route && prefix + route;
}
