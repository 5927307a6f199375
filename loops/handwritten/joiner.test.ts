import { array, assert, constantFrom, property } from "fast-check";
import { expect, test } from "vitest";
import { Joiner } from "./joiner.ts";

const PARTS = ["", "a", "b", "cc", "a longer part"].map((text) => Buffer.from(text));

test("each join equals a concat, whatever was joined before", async () => {
  await assert(
    property(array(array(constantFrom(...PARTS))), (requests) => {
      const joiner = new Joiner();
      for (const parts of requests) expect(joiner.join(parts)).toEqual(Buffer.concat(parts));
    }),
  );
});
