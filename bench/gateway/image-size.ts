// The size of a picture, from the first bytes of its file.

export interface ImageSize {
  readonly width: number;
  readonly height: number;
}

const LONGEST_FIXED_HEADER = 30;
/** These JPEG markers lie among those that start a frame, and start none. */
const TABLE_MARKERS = [0xc4, 0xc8, 0xcc];

/** Knows PNG, GIF, WebP and JPEG, which are the formats that providers take. */
export function imageSize(head: Buffer): ImageSize | undefined {
  if (head.length < LONGEST_FIXED_HEADER) return undefined;
  const holds = (at: number, word: string): boolean =>
    head.toString("latin1", at, at + word.length) === word;
  if (holds(1, "PNG")) return sized(head.readUInt32BE(16), head.readUInt32BE(20));
  if (holds(0, "GIF8")) return sized(head.readUInt16LE(6), head.readUInt16LE(8));
  if (holds(8, "WEBPVP8X")) return sized(head.readUIntLE(24, 3) + 1, head.readUIntLE(27, 3) + 1);
  if (holds(8, "WEBPVP8 ")) {
    return sized(head.readUInt16LE(26) & 0x3fff, head.readUInt16LE(28) & 0x3fff);
  }
  if (holds(8, "WEBPVP8L")) {
    const bits = head.readUInt32LE(21);
    return sized((bits & 0x3fff) + 1, ((bits >>> 14) & 0x3fff) + 1);
  }
  return holds(0, "\xff\xd8") ? jpegSize(head) : undefined;
}

function jpegSize(head: Buffer): ImageSize | undefined {
  for (
    let at = 2;
    at + 9 <= head.length && head[at] === 0xff;
    at += 2 + head.readUInt16BE(at + 2)
  ) {
    const marker = head[at + 1] as number;
    if (marker >> 4 === 0xc && !TABLE_MARKERS.includes(marker)) {
      return sized(head.readUInt16BE(at + 7), head.readUInt16BE(at + 5));
    }
  }
  return undefined;
}

function sized(width: number, height: number): ImageSize | undefined {
  return width > 0 && height > 0 ? { width, height } : undefined;
}
