import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./cli.ts";

const FRAMEWORK =
  /^(langchain|@langchain\/|@?openai|deepagents|ai$|@ai-sdk\/|@strands-agents\/|@earendil-works\/)/;
/** These load no package, so a peer can use them with its own copy of LangChain. */
const LENT_TO_PEERS = ["loops/variants/translation.ts", "loops/variants/model-fields.ts"];

function brokenRule(file, specifier, lazy) {
  const target = specifier.startsWith(".") ? join(dirname(file), specifier) : specifier;
  const [area, loop] = file.split("/");
  const [targetArea, targetLoop] = target.split("/");
  if (targetArea === "testing") return "source imports no test helper";
  if (FRAMEWORK.test(target) && (area !== "loops" || loop === "handwritten")) {
    return "only a framework's loop imports the framework";
  }
  if (area === "shared" && ["loops", "bench"].includes(targetArea)) return "shared stands alone";
  if (area === "loops" && targetArea === "bench") return "a loop knows nothing of the bench";
  if (loop === "peers" && LENT_TO_PEERS.includes(target)) return undefined;
  if (targetLoop === "peers" && ![dirname(file), "loops/peers"].includes(dirname(target))) {
    return "a peer's packages are its own";
  }
  if (loop === "conformance" && FRAMEWORK.test(target)) return "the checks load no framework";
  if (area === "loops" && targetArea === "loops" && loop !== targetLoop && loop !== "variants") {
    return "only a variant imports another loop";
  }
  if (area === "bench" && targetArea === "loops" && !(file === "bench/registry.ts" && lazy)) {
    return "the bench reaches loops through the registry, lazily";
  }
  const script = /\.script\.ts$/;
  if (script.test(target) && !script.test(file) && file !== "bench/gateway/scripts.ts") {
    return "only the simulator loads a script";
  }
  return undefined;
}

function violations(file, source) {
  const imports = source.matchAll(/(?:\bfrom |^import |\b(import\(\s*))"([^"]+)"/gm);
  return [...imports].flatMap(([, lazy, specifier]) => {
    const rule = brokenRule(file, specifier, Boolean(lazy));
    return rule ? [`${file} imports ${specifier}: ${rule}`] : [];
  });
}

test("the source keeps the import rules", () => {
  const files = globSync("{shared,loops,bench}/**/*.ts", {
    cwd: ROOT,
    exclude: (path) => /node_modules$/.test(path),
  }).filter((file) => !file.endsWith(".test.ts"));
  expect(files.length).toBeGreaterThan(50);
  expect(files.flatMap((file) => violations(file, readFileSync(join(ROOT, file), "utf8")))).toEqual(
    [],
  );
});

test.each([
  ["shared/agent/run.ts", 'import { x } from "../../bench/failure.ts";'],
  ["shared/agent/run.ts", 'import type { X } from "@langchain/core/messages";'],
  ["loops/handwritten/loop.ts", 'import "langchain";'],
  ["loops/handwritten/loop.ts", 'export { x } from "../langgraph/index.ts";'],
  ["loops/langgraph/index.ts", 'await import("../../bench/registry.ts");'],
  ["loops/peers/pi/index.ts", 'import { x } from "../strands/translation.ts";'],
  ["loops/peers/deepagents/index.ts", 'import { x } from "../../langgraph/messages.ts";'],
  ["loops/conformance/index.ts", 'import { x } from "../langgraph/index.ts";'],
  ["loops/conformance/index.ts", 'import { x } from "../../testing/cli.ts";'],
  ["bench/registry.ts", 'import { x } from "../loops/langgraph/index.ts";'],
  ["bench/cli/ask.ts", 'await import("../../loops/langgraph/index.ts");'],
  ["shared/debate/debate.ts", 'import { x } from "./debate.script.ts";'],
])("%s may not hold %s", (file, source) => {
  expect(violations(file, source)).toHaveLength(1);
});
