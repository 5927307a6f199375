import { lutimesSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../testing/cli.ts";
import { EXPIRY_MS, takeLease } from "./lease.ts";

test("the lease of a holder that cannot be seen from here lasts until it is not renewed", () => {
  const folder = tempFolder();
  const link = join(folder, "lease-1");
  symlinkSync("7 100 another-container", link);
  expect(takeLease(folder)).toBeUndefined();

  const past = new Date(Date.now() - EXPIRY_MS - 1_000);
  lutimesSync(link, past, past);
  const release = takeLease(folder);
  expect(release).toBeDefined();
  expect(takeLease(folder)).toBeUndefined();
  release();
});
