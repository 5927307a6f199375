import { lutimesSync, readdirSync, rmSync, symlinkSync } from "node:fs";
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

test("a holder that lost its lease knows it after its heir has gone, and frees nothing", () => {
  const folder = tempFolder();
  const former = takeLease(folder);
  rmSync(join(folder, "lease-1"));
  const heir = takeLease(folder);
  expect([former.contested, heir.contested]).toEqual([false, true]);
  former();
  expect(takeLease(folder)).toBeUndefined();
  expect([former.isHeld(), heir.isHeld()]).toEqual([false, true]);
  heir();
  expect(former.isHeld()).toBe(false);
  expect(readdirSync(folder)).toEqual([]);
});
