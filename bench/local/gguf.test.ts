import { expect, test } from "vitest";
import { quantised } from "./gguf.ts";

/** Reads blocks as ggml does: a 16-bit scale, and then bytes, or the low halves before the high ones. */
function weightsIn({ type, data }) {
  const size = type === "q8" ? 34 : 18;
  return Array.from({ length: data.length / size }, (_, block) => {
    const bytes = data.subarray(block * size, (block + 1) * size);
    const half = bytes.readUInt16LE();
    const [exponent, fraction] = [(half >> 10) & 31, (half & 1023) / 1024];
    const scale =
      (half >> 15 ? -1 : 1) * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
    const rest = [...bytes.subarray(2)];
    const levels =
      type === "q8"
        ? [...Int8Array.from(rest)]
        : [...rest.map((byte) => (byte & 15) - 8), ...rest.map((byte) => (byte >> 4) - 8)];
    return levels.map((level) => level * scale);
  }).flat();
}

test.each([
  [8, 0.005],
  [4, 0.07],
] as const)("weights in %i bits read back to within half a level", (bits, error) => {
  const wave = Array.from({ length: 31 }, (_, at) => 0.8 * Math.sin(at * at));
  const weights = Float32Array.from([1, ...wave, ...wave, -1, ...Array(32).fill(0)]);
  const read = weightsIn(quantised("w", [32, 3], weights, bits));
  expect(read).toHaveLength(96);
  expect(Math.max(...read.map((one, at) => Math.abs(one - weights[at])))).toBeLessThan(error);
});
