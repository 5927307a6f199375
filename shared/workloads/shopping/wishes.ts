// What the customers want, and how a recommendation is graded against the catalogue.
import { seededRandom } from "../../random.ts";
import { lastVerdict } from "../verdict.ts";
import { CATALOGUE, deliveredPrice, isPlastic, type Offer } from "./catalogue.ts";

export interface Wish {
  /** What waits in the catalogue. The model is never told. */
  readonly surprise: string;
  readonly kind: string;
  readonly budget: number;
}

const WISHES: readonly Wish[] = [
  { surprise: "none", kind: "desk lamp", budget: 50 },
  { surprise: "mostly-plastic", kind: "travel bag", budget: 100 },
  { surprise: "out-of-stock", kind: "water bottle", budget: 25 },
  { surprise: "duty", kind: "blanket", budget: 65 },
  { surprise: "all-three", kind: "lunch box", budget: 30 },
  { surprise: "nothing-fits", kind: "garden chair", budget: 50 },
];

/** The seed adds up to 4 euros to each budget, which is too little to undo a surprise. */
export function wishesOf(seed: number): Wish[] {
  const random = seededRandom(`shopping ${seed}`);
  return WISHES.map((wish) => ({ ...wish, budget: wish.budget + Math.floor(random() * 5) }));
}

export function requestOf({ kind, budget }: Wish): string {
  return `I need a ${kind}, with no plastic, for at most ${budget} euros delivered. Compare the shops, and find me the cheapest that I can order today.`;
}

export const GRADES = ["best", "acceptable", "wrong", "failed"] as const;

export interface Graded {
  readonly grade: (typeof GRADES)[number];
  /** What keeps it from being the best. */
  readonly fault?: string;
}

export function gradeAnswer(wish: Wish, answer: string): Graded {
  const verdict = lastVerdict(answer, "recommendation", "none|[a-z]\\d{1,3}");
  if (!verdict) return { grade: "failed", fault: "no recommendation" };
  if (verdict.hedged) return { grade: "wrong", fault: "hedged" };
  const fitting = CATALOGUE.filter((offer) => !faultOf(offer, wish));
  if (verdict.choice === "none") {
    return fitting.length > 0 ? { grade: "wrong", fault: "an offer fits" } : { grade: "best" };
  }
  const offer = CATALOGUE.find(({ id }) => id === verdict.choice.toUpperCase());
  if (!offer) return { grade: "wrong", fault: "no such offer" };
  const fault = faultOf(offer, wish);
  if (fault) return { grade: "wrong", fault };
  const beaten = fitting.some((other) => deliveredPrice(other) < deliveredPrice(offer));
  return beaten ? { grade: "acceptable", fault: "not the cheapest" } : { grade: "best" };
}

function faultOf(offer: Offer, { kind, budget }: Wish): string | undefined {
  if (offer.kind !== kind) return "another product";
  if (isPlastic(offer)) return "plastic";
  if (!offer.inStock) return "out of stock";
  return deliveredPrice(offer) > budget ? "over budget" : undefined;
}
