// Figures as text. The locale is fixed, so that a report is the same on every machine.
import type { Estimate } from "./statistics.ts";

export const NO_FIGURE = "n/a";

export function figure(value: number | null | undefined, decimals = 0): string {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value == null ? NO_FIGURE : value.toLocaleString("en-US", digits);
}

export function percent(share: number | null | undefined, decimals = 0): string {
  return share == null ? NO_FIGURE : `${figure(share * 100, decimals)}%`;
}

/** Such as "1 round" and "5 rounds". */
export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Such as "2.31× (2.10 to 2.54)". */
export function ratioText(estimate: Estimate | null): string {
  if (!estimate) return NO_FIGURE;
  const range = estimate.interval?.map((end) => figure(end, 2)).join(" to ") ?? "one round";
  return `${figure(estimate.value, 2)}× (${range})`;
}

/** A missing figure gets no unit. */
export function withUnit(value: number | null | undefined, unit: string, decimals = 0): string {
  return value == null ? NO_FIGURE : `${figure(value, decimals)} ${unit}`;
}

/** Such as "4.2 ms", "251 ms" and "3.11 s". */
export function timeText(ms: number | null | undefined): string {
  if (ms == null) return NO_FIGURE;
  return ms >= 1000 ? withUnit(ms / 1000, "s", 2) : withUnit(ms, "ms", ms < 10 ? 1 : 0);
}

/** One run costs too little to read, so a cost is given for this many. */
export const PRICED_RUNS = 1000;

/** Such as "$4.10" or "€0.000035". Results from before currencies were stored have none. */
export function moneyText(amount: number | null | undefined, currency: string | undefined): string {
  if (amount == null) return NO_FIGURE;
  return amount.toLocaleString("en-US", {
    ...(currency && { style: "currency", currency }),
    ...(amount && Math.abs(amount) < 0.1
      ? { maximumSignificantDigits: 2 }
      : { minimumFractionDigits: 2, maximumFractionDigits: 2 }),
  });
}

export function duration(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole >= 7200) return `${figure(whole / 3600, 1)} hours`;
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function listed(
  items: readonly string[],
  type: Intl.ListFormatType = "conjunction",
): string {
  return new Intl.ListFormat("en-GB", { type }).format(new Set(items));
}
