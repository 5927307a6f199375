import { expect, test } from "vitest";
import { runCli } from "../../testing/cli.ts";
import { providerFrom } from "../runner/provider.ts";

test("--cache explicit turns breakpoints on", async () => {
  const flags = ["--profile", "instant", "--cache", "explicit", "--json"];
  const { code, stdout, stderr } = await runCli(["debate", "Cities should ban cars", ...flags]);
  expect(code, stderr).toBe(0);
  const { cacheRead, cacheWrite } = JSON.parse(stdout).usage;
  expect(Math.min(cacheRead, cacheWrite)).toBeGreaterThan(1024);
});

test("a provider gets breakpoints only by the setting", () => {
  const flags = { baseUrl: "http://127.0.0.1:8080/v1", seed: 1 };
  const breakpoints = (value) => providerFrom(flags, { LLM_CACHE_BREAKPOINTS: value }).breakpoints;
  expect([undefined, "false", "true"].map(breakpoints)).toEqual([undefined, undefined, true]);
  expect(() => breakpoints("maybe")).toThrow("Set it to true or false");
});
