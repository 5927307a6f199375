import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { freePort } from "./port.ts";

function nextDraw(value: number): void {
  vi.spyOn(Math, "random").mockReturnValueOnce(value);
  onTestFinished(() => void vi.restoreAllMocks());
}

test.each([0, 0.999_999])("the system gives no other program the port of draw %d", async (draw) => {
  nextDraw(draw);
  const port = await freePort();
  expect(port).toBeGreaterThan(1023);
  expect(port).toBeLessThan(32_768);
});

test("a port that is in use is passed over", async () => {
  nextDraw(0.5);
  const taken = await freePort();
  const server = createServer().listen(taken, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  nextDraw(0.5);
  expect(await freePort()).not.toBe(taken);
});
