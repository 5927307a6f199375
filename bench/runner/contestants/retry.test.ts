import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "../../../testing/cli.ts";
import { loopNamed } from "../../registry.ts";
import { meetFaults } from "../../study/suites/faults/index.ts";
import { SIMULATED } from "../model-source.ts";

/** The hand-written loop plays the framework, which retries a stream in either case. */
function guest(onRetry: string): string {
  return `
    import { createLoop as framework } from "${pathToFileURL(join(ROOT, "loops/handwritten/index.ts"))}";
    import { adaptLoop } from "${pathToFileURL(join(ROOT, "shared/agent/adapter.ts"))}";
    export const abilities = ["stream"];
    export const createLoop = (endpoint) =>
      adaptLoop(endpoint, abilities, (spec) => ({ request, tally }) =>
        framework(endpoint).agent(spec).run({ ...request, onEvent(event) {
          if (event.type === "step") tally.step();
          if (event.type === "delta") tally.delta(event.kind, event.text);
          if (event.type === "reply") tally.reply(event.message);
          if (event.type === "tool_result") tally.result(event.message.callId, event.message.text);
          if (event.type === "retry") { ${onRetry} }
        } }));`;
}

test("a guest's retried stream is doubled text unless it reports the retry", async () => {
  const loops = ["tally.retry(event.reason, event.waitMs);", ""].map((onRetry) => {
    const file = join(tempFolder(), "guest.ts");
    writeFileSync(file, guest(onRetry));
    return loopNamed(file);
  });
  const options = { source: SIMULATED, seed: 1, quick: true, quiet: true, stream: true, loops };
  const { rows } = await meetFaults(options, () => ["stream-cut"]);
  expect(rows).toMatchObject([
    { loop: loops[0], metrics: { recovered: 1 } },
    { loop: loops[1], metrics: { silentlyWrong: 1 }, note: "streamed text was doubled" },
  ]);
});
