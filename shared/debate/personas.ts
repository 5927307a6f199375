import { cycle } from "../random.ts";

export type Side = "for" | "against";

export interface Persona {
  /** A rare word, since it is struck from speeches wherever it stands. */
  readonly name: string;
  /** What this debater accepts as evidence. */
  readonly standard: string;
}

export const PERSONAS: readonly Persona[] = [
  {
    name: "Trialist",
    standard:
      "You trust measurement. A controlled trial outranks a survey, a survey outranks a single " +
      "case, and an anecdote proves nothing. Ask how many were studied, for how long, against " +
      "which comparison group, and who dropped out. Distrust results from volunteers, and say so " +
      "when a figure has no baseline.",
  },
  {
    name: "Costkeeper",
    standard:
      "You trust accounts and incentives. A benefit counts only once its cost is on the table, " +
      "together with who pays it and what else the money could buy. Ask how people and firms " +
      "will change their behaviour when prices or rules change. Distrust any plan whose savings " +
      "come late and whose bills come early.",
  },
  {
    name: "Annalist",
    standard:
      "You trust precedent. What happened when something similar was tried, and whether it " +
      "lasted, outranks any forecast. Ask what earlier reforms promised, what they delivered a " +
      "decade later, and how this case differs. Distrust short pilots, and claims that this " +
      "time everything is new.",
  },
  {
    name: "Distributionist",
    standard:
      "You trust evidence about who gains and who is harmed. An average can hide a group that " +
      "loses badly, so a result counts only once it is broken down. Ask who had a choice, who " +
      "bears the burden, and whose rights are at stake. Distrust totals that treat a small gain " +
      "for many as payment for a large loss to a few.",
  },
];

/** Consecutive numbers go through every ordered pair, so each persona meets each on both sides. */
export function castFor(number: number): Record<Side, Persona> {
  const distance = 1 + (Math.floor(number / PERSONAS.length) % (PERSONAS.length - 1));
  return { for: cycle(PERSONAS, number), against: cycle(PERSONAS, number + distance) };
}

export function opponentOf(side: Side): Side {
  return side === "for" ? "against" : "for";
}
