// Okabe and Ito's palette, which holds under the common kinds of colour blindness, then Paul Tol's.
// No chart tells loops apart by colour alone: each also has labels or shapes.
import type { Colours } from "./chart.ts";

const FIXED = new Map([
  ["handwritten", "#0072b2"],
  ["langgraph", "#d55e00"],
  ["langgraph-default", "#cc79a7"],
  ["floor", "#8c959f"],
]);
const OTHERS = ["#009e73", "#56b4e9", "#e69f00", "#999933", "#aa4499", "#44aa99", "#cc6677"];

/** A loop keeps the colour that it was first given. */
export function loopColours(): Colours {
  const given = new Map(FIXED);
  function colourOf(loop: string): string {
    const colour = given.get(loop) ?? (OTHERS[(given.size - FIXED.size) % OTHERS.length] as string);
    given.set(loop, colour);
    return colour;
  }
  return (loops) => {
    const domain = [...new Set(loops)];
    return { domain, range: domain.map(colourOf) };
  };
}
