import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./cli.ts";

const FRAMEWORK = /^(langchain|@langchain\/|openai)/;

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
  const files = globSync("{shared,loops,bench}/**/*.ts", { cwd: ROOT }).filter(
    (file) => !file.endsWith(".test.ts") && !file.startsWith("loops/conformance/"),
  );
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
  ["bench/registry.ts", 'import { x } from "../loops/langgraph/index.ts";'],
  ["bench/cli/ask.ts", 'await import("../../loops/langgraph/index.ts");'],
  ["shared/debate/debate.ts", 'import { x } from "./debate.script.ts";'],
])("%s may not hold %s", (file, source) => {
  expect(violations(file, source)).toHaveLength(1);
});
