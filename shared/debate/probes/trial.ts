// A probe puts one part of the debate, with its real prompts and referee, in a set situation.
import type { RunOptions } from "../../agent/loop.ts";
import type { Tool } from "../../agent/tools.ts";
import type { Side } from "../personas.ts";

export interface Trial {
  readonly id: string;
  readonly motion: string;
  /** Chooses the personas. */
  readonly casting: number;
  /** Of the debater or the case that the trial is about. */
  readonly side: Side;
  readonly search: Tool;
  /** What a search for the motion returns. */
  readonly dossier: string;
  readonly options: RunOptions;
}

/** For speeches that no judge hears, or that no debater wrote. */
export function keepNames(text: string): string {
  return text;
}
