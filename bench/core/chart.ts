import type { TopLevelSpec } from "vega-lite";
import type { Results } from "./results.ts";

/** Names from users appear only as data and as titles, and never in an expression. */
export interface Chart {
  readonly title: string;
  /** The conditions, a line each. */
  readonly subtitle: readonly string[];
  /** The figures in words, for those who cannot see the picture. */
  readonly alt: string;
  readonly spec: TopLevelSpec;
}

/** Gives a loop the colour that it has in every chart of a report. */
export type Colours = (loop: string) => string;

/** A drawing gives undefined where the results have nothing to draw. */
export type Drawing = (results: Results, colours: Colours) => Chart | undefined;

/** An interval from two rounds can be so wide that it would flatten all else. */
const MAX_REACH = 1.6;

/** Gives the end of the axis, and the words for the subtitle if an interval runs past it. */
export function axisEnd(points: readonly { value: number; high?: number }[]): {
  end: number;
  cut: string;
} {
  const limit = Math.max(...points.map(({ value }) => value)) * MAX_REACH;
  const highest = Math.max(...points.map(({ value, high = value }) => Math.max(value, high)));
  return {
    end: Math.min(limit, highest),
    cut: highest > limit ? " One that reaches the edge is cut there." : "",
  };
}

/** The colour scale of these loops, under the names that a reader sees. */
export function namedScale(
  colours: Colours,
  items: readonly { loop: string; name?: string }[],
): { domain: string[]; range: string[] } {
  const names = new Map(items.map(({ loop, name = loop }) => [loop, name]));
  return { domain: [...names.values()], range: [...names.keys()].map(colours) };
}
