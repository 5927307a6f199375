// Parsers for the values of flags. Commander puts the flag and the value before each message.
import { InvalidArgumentError } from "commander";
import { errorText } from "../../shared/text/strings.ts";
import { whereTyped } from "../core/paths.ts";
import { type LoopName, loopNamed } from "../registry.ts";

type Parser<T> = (text: string) => T;

export function wholeNumber(min: number, max: number): Parser<number> {
  return (text) => {
    const value = /^\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export function positiveNumber(max: number): Parser<number> {
  return (text) => {
    const value = Number(text);
    if (value > 0 && value <= max) return value;
    throw new InvalidArgumentError(`Give a number above 0, and at most ${max}.`);
  };
}

export function numberFrom(min: number, max: number): Parser<number> {
  return (text) => {
    const value = text.trim() ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Give a number from ${min} to ${max}.`);
  };
}

export function oneOf<Name extends string>(what: string, names: readonly Name[]): Parser<Name> {
  return (text) => {
    const name = names.find((known) => known === text.trim());
    if (name) return name;
    throw new InvalidArgumentError(
      `There is no ${what} "${text}". Choose from: ${names.join(", ")}.`,
    );
  };
}

/** Items with commas between them. One that is named twice counts once. */
export function listOf<T>(parse: Parser<T>): Parser<T[]> {
  return (text) => [...new Set(text.split(",").map(parse))];
}

export function someText(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError("It is empty. Give a value.");
  return text.trim();
}

export function userPath(text: string): string {
  return whereTyped(someText(text));
}

export function anyLoop(text: string): LoopName {
  try {
    return loopNamed(text);
  } catch (error) {
    throw new InvalidArgumentError(errorText(error));
  }
}

/** The flag and its help, for each command that stores what came of a user's conversations. */
export const QUOTE_FLAG = [
  "--quote",
  "also store excerpts of conversations, error messages and the end of an agent's log",
] as const;
