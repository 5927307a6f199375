/** Who goes when in a round, counted from 0. The order reverses each time, so that drift favours none. */
export function orderIn<T>(round: number, contestants: readonly T[]): T[] {
  return round % 2 === 0 ? [...contestants] : contestants.toReversed();
}
