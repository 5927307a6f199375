import { figure } from "../core/numbers.ts";

/** What was left out of a recording, by reason. */
export class Skipped {
  readonly #byReason = new Map<string, { count: number; firstPlace?: string }>();

  add(reason: string, place?: string): void {
    const entry = this.#byReason.get(reason) ?? { count: 0, firstPlace: place };
    entry.count++;
    this.#byReason.set(reason, entry);
  }

  get counts(): { reason: string; count: number }[] {
    return [...this.#byReason].map(([reason, { count }]) => ({ reason, count }));
  }

  /** Gives an indented line for each reason. */
  lines(): string[] {
    return [...this.#byReason].map(([reason, { count, firstPlace }]) => {
      const where = firstPlace ? ` (${count > 1 ? "first " : ""}at ${firstPlace})` : "";
      return `  ${figure(count)} × ${reason}${where}`;
    });
  }
}
