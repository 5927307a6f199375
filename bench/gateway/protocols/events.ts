// What the protocols with named server-sent events share.

export function event(type: string, fields: object): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

/** Puts `first` into the first write, and `last` into the last. */
export function between(first: string, writes: string[], last: string): string[] {
  writes[0] = first + (writes[0] ?? "");
  writes[writes.length - 1] += last;
  return writes;
}
