// The Chromium on the PATH, headless, and with none of its own calls to outside hosts.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Browser } from "playwright-core";

const NOT_INSTALLED = "chromium is not on the PATH. To run this test: apt-get install chromium";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** Undefined when the tests can run, or must: with LOOP_BENCH_REQUIRE_CHROMIUM=1 they then fail. */
export function chromiumSkipReason(): string | undefined {
  return findChromium() || process.env.LOOP_BENCH_REQUIRE_CHROMIUM === "1"
    ? undefined
    : NOT_INSTALLED;
}

export async function startChromium(): Promise<Browser> {
  const executablePath = findChromium();
  if (!executablePath) throw new Error(NOT_INSTALLED);
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath, args: FLAGS });
}

function findChromium(): string | undefined {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  return folders.map((folder) => join(folder, "chromium")).find((path) => existsSync(path));
}
