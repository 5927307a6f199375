// Posts a model's request with each of Node's clients. "CLIENT" in the URL stands for its name.
import { execFileSync, spawn } from "node:child_process";
import * as http from "node:http";
import * as https from "node:https";
import { text } from "node:stream/consumers";
import { Worker } from "node:worker_threads";
import * as undici from "undici";

const body = JSON.stringify({ model: "m", messages: [{ role: "user", content: "A side call." }] });
const script = (url: string): string =>
  `fetch("${url}", { method: "POST", body: '${body}' }).then((r) => r.text()).then(console.log, () => {})`;
/** As an MCP client starts its servers. */
const bare = { env: { PATH: process.env.PATH, NODE_EXTRA_CA_CERTS: process.env.TEST_CA } };

const CLIENTS: Record<string, (url: string) => Promise<string> | string> = {
  fetch: async (url) => (await fetch(url, { method: "POST", body })).text(),
  agent(url): Promise<string> {
    const { Agent, request } = url.startsWith("https") ? https : http;
    return new Promise((resolve, reject) => {
      const sent = request(url, { method: "POST", agent: new Agent() }, (reply) =>
        resolve(text(reply)),
      );
      sent.on("error", reject).end(body);
    });
  },
  undici: async (url) =>
    (
      await undici.request(url, { method: "POST", body, dispatcher: new undici.Agent() })
    ).body.text(),
  thread: (url) => text(new Worker(script(url), { eval: true, stdout: true }).stdout),
  child: (url) => text(spawn(process.execPath, ["-e", script(url)], bare).stdout),
  syncchild: (url) => String(execFileSync(process.execPath, ["-e", script(url)], bare)),
  curl(url): Promise<string> {
    const env = { PATH: process.env.PATH, CURL_CA_BUNDLE: process.env.TEST_CA };
    return text(spawn("curl", ["-s", "-d", body, url], { env }).stdout);
  },
};

const replies: Record<string, string> = {};
await Promise.all(
  Object.entries(CLIENTS).map(async ([name, post]) => {
    replies[name] = await Promise.resolve(String(process.argv[2]).replace("CLIENT", name))
      .then(post)
      .catch(String);
  }),
);
console.log(JSON.stringify(replies));
