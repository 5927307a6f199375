import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { array, assert, constantFrom, property } from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { createLoop } from "./index.ts";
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

test("a server that answers before it has read a request never gets another's bytes in it", async () => {
  const received = [];
  const answer = JSON.stringify({
    choices: [{ message: { content: "Yes." }, finish_reason: "stop" }],
  });
  const server = createServer((socket) => {
    socket
      .on("error", () => {})
      .write(`HTTP/1.1 200 OK\r\ncontent-length: ${answer.length}\r\n\r\n${answer}`);
    received.push(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  const loops = ["Q", "Z"].map((letter) => ({ letter, loop: createLoop({ baseUrl, model: "m" }) }));
  for (const { letter, loop } of loops) {
    const messages = [{ role: "user", text: letter.repeat(16e6) }];
    expect((await loop.agent({ system: "", tools: [] }).run({ key: "k", messages })).text).toBe(
      "Yes.",
    );
  }
  const chunks = [];
  received[0].on("data", (chunk) => chunks.push(chunk));
  await sleep(300);
  await Promise.all(loops.map(({ loop }) => loop.close()));
  for (const socket of received) socket.destroy();
  const first = Buffer.concat(chunks);
  expect([first.includes("QQ"), first.includes("ZZ")]).toEqual([true, false]);
});
