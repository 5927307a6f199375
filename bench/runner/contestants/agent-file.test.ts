import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, SERVICE } from "../../../testing/agents.ts";
import { runCli, tempFolder } from "../../../testing/cli.ts";
import { Output } from "../worker/output.ts";
import { readAgentFile } from "./agent-file.ts";
import { filledJson } from "./dialogue.js";

const [MESSAGE, HISTORY] = [`\${MESSAGE}`, `\${HISTORY}`];
const withUrl = (url) => ({ ...SERVICE, request: { ...SERVICE.request, url } });

function read(content) {
  const path = join(tempFolder(), "agent.json");
  writeFileSync(path, content);
  return readAgentFile("./agent.json", path);
}

test("a file of format 1 opens, however it was saved", () => {
  const kept = readAgentFile("./a.json", join(import.meta.dirname, "fixtures/format-1.json"));
  expect(kept).toMatchObject({
    ...SERVICE,
    install: "npm ci",
    start: "node server.js",
    kind: "service",
  });
  const text = `\ufeff${JSON.stringify(SERVICE, null, 2).replaceAll("\n", "\r\n")}`;
  for (const encoding of ["utf8", "utf16le"])
    expect(read(Buffer.from(text, encoding))).toMatchObject(SERVICE);
});

test.each([
  [{ ...SERVICE, format: 3 }, "Upgrade loop-bench"],
  [{ ...SERVICE, strat: "x" }, "strat"],
  [{ ...SERVICE, hosts: { "https://a.test": "allow" } }, "no scheme"],
  [{ ...SERVICE, hosts: { localhost: "block" } }, "always reaches loopback"],
  [{ format: 1 }, 'give "request"'],
  [{ ...SERVICE, command: ["a", MESSAGE] }, "stands in place"],
  [{ ...SERVICE, start: `run ${MESSAGE}` }, "run in a shell"],
  [{ ...SERVICE, start: undefined }, "already running"],
  [{ format: 1, command: ["python", "agent.py"] }, "would not get the user's message"],
  [{ format: 1, command: `python agent.py ${MESSAGE}` }, "a list of the program"],
  [{ format: 1, command: ["sh", "-c", `agent ${MESSAGE}`] }, "whole argument"],
  [{ format: 1, command: ["/bin/bash", "-lc", MESSAGE] }, "as its script"],
  [{ ...SERVICE, workspace: "repo" }, 'only for a "command"'],
  [{ ...SERVICE, history: { role: "user" } }, "shape of one message"],
  [{ ...SERVICE, open: { url: "http://127.0.0.1:1/threads" } }, "same host and port"],
  [withUrl("http://shop.example/chat"), "must start with http://127.0.0.1"],
])("%j is refused", (file, cause) => {
  expect(() => read(JSON.stringify(file))).toThrow(cause);
});

test.each([
  [["run", "--loops", "./agent.json"], "needs conversations"],
  [["run", "--loops", "./agent.json", "--suite", "debate"], "only the workload and load suites"],
  [["ask", "Hello", "--loop", "./agent.json"], "only the workload and load suites"],
  [
    ["run", "--loops", "./agent.json,./twin.json", "--recording", "traffic.jsonl"],
    "another contestant",
  ],
  [["run", "--loops", "./agent.json", "--baseline", "nobody"], "Choose from: support"],
  [["check", "--loops", "./agent.json", "--recording", "traffic.jsonl"], "Add --against"],
  [
    ["check", "--against", "main", "--loops", "./agent.json", "--recording", "traffic.jsonl"],
    "git repository",
  ],
  [["check", "--against", "main", "--tolerance", "speed=5"], "The metrics are"],
])("%j is bad input", async (args, cause) => {
  const { cwd, write } = project();
  write("twin.json", SERVICE);
  expect(await runCli(args, { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(cause),
  });
});

test("the history is a list where it stands alone, and values are not filled in again", () => {
  const values = { MESSAGE: `"$&${HISTORY}`, HISTORY: [{ role: "user", content: "Hi" }] };
  const template = { all: HISTORY, more: [HISTORY, [MESSAGE]], text: `So far: ${HISTORY}`, n: 1 };
  expect(filledJson(template, values)).toEqual({
    all: values.HISTORY,
    more: [...values.HISTORY, [values.MESSAGE]],
    text: `So far: ${JSON.stringify(values.HISTORY)}`,
    n: 1,
  });
});

test.each([
  ["plain text", ["Thinking\n", "Your or"]],
  [
    "events",
    [
      ': ping\n\nevent: start\ndata: {"id":"1","content":""}\n\n',
      'data: {"delta":{"content":"Your"}}\n\n',
    ],
  ],
  ["JSON lines that split", ['{"type":"tool"}\n{"text":"\\u4f60', '\\u597d"}\n']],
  ["one JSON body", ['{"answer":', '"Your order has left the depot, and comes today."}']],
])("the first text is found in %s", (_form, [before, text]) => {
  const first = new Output(["Your order has left the depot, and comes today.", "你好，世界"]);
  first.feed(Buffer.from(before));
  expect(first.firstTextAt).toBeUndefined();
  first.feed(Buffer.from(text));
  expect(first.firstTextAt).toBeGreaterThan(0);
});
