export interface Flags {
  readonly quick?: boolean;
  readonly rounds?: number;
  readonly only?: string;
  readonly recording?: string;
}

export function roundsOf({ rounds, quick }: Flags, usual: number): number {
  return rounds ?? (quick ? 1 : usual);
}
