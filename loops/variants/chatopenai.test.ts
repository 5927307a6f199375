import { expect, test } from "vitest";
import { ANSWER, play } from "../conformance/harness.ts";
import { reply } from "../conformance/mock-provider.ts";
import { createLoop } from "./chatopenai.ts";

test("a model's refusal is not retried as an empty reply", async () => {
  const refusal = reply({ extra: { refusal: "I cannot." } });
  const { result } = await play({ name: "chatopenai", createLoop, stream: false }, [
    refusal,
    ANSWER,
  ]);
  expect(result).toMatchObject({ error: 'the model refused: "I cannot.".', retries: 0 });
});
