// One timer serves all that is due in the same millisecond.

const slots = new Map<number, (() => void)[]>();

/** Calls `work` at a whole millisecond of `performance.now()`, or up to one before it. */
export function at(millisecond: number, work: () => void): void {
  const slot = slots.get(millisecond);
  if (slot) return void slot.push(work);
  slots.set(millisecond, [work]);
  // The socket of a reply keeps the process alive, and a reply whose client has left must not.
  setTimeout(turn, Math.round(millisecond - performance.now()), millisecond).unref();
}

function turn(millisecond: number): void {
  const due = slots.get(millisecond) ?? [];
  slots.delete(millisecond);
  for (const work of due) work();
}
