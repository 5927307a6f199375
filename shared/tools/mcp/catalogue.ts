// Which of a server's tools the model is offered, under what names and in what order. No I/O.
import { createHash } from "node:crypto";
import { InputError } from "../../input-error.ts";
import { clip } from "../../text/strings.ts";

export interface CatalogueOptions {
  /** The value of --mcp-allow: the server's names, or ours for them. Without it, every tool. */
  readonly allow?: readonly string[];
  /** The names of local tools, which no MCP tool may take. */
  readonly reservedNames?: readonly string[];
}

export interface Entry<Definition> {
  /** What the model calls it. */
  readonly name: string;
  readonly definition: Definition;
}

const MAX_NAME_CHARS = 64;
const ACCEPTED_NAME = /^[\w-]{1,64}$/;
/** Bailian keeps this name for its own search. */
const PROVIDERS_NAMES = ["search"];

/** Sorted by name: tools open every prompt, so another order would empty the prompt cache. */
export function catalogue<Definition extends { name: string }>(
  definitions: readonly Definition[],
  { allow, reservedNames = [] }: CatalogueOptions,
): Entry<Definition>[] {
  // Naming comes first, so that a tool keeps its name whatever the allow-list says.
  const entries = nameAll(definitions, [...PROVIDERS_NAMES, ...reservedNames]).sort(byName);
  if (!allow) return entries;

  const answersTo = (entry: Entry<Definition>, name: string): boolean =>
    entry.name === name || entry.definition.name === name;
  const unknown = allow.filter((name) => !entries.some((entry) => answersTo(entry, name)));
  if (allow.length === 0 || unknown.length > 0) {
    const wrong = allow.length === 0 ? "no tool" : `"${unknown[0]}", which the server lacks`;
    throw new InputError(`--mcp-allow names ${wrong}. Choose from: ${listNames(entries)}.`);
  }
  return entries.filter((entry) => allow.some((name) => answersTo(entry, name)));
}

export function listNames(named: readonly { name: string }[]): string {
  return clip(named.map(({ name }) => name).join(", "), 600);
}

export function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 8);
}

function nameAll<Definition extends { name: string }>(
  definitions: readonly Definition[],
  reserved: readonly string[],
): Entry<Definition>[] {
  // Overlapping pages can list a tool twice.
  const distinct = new Map(definitions.map((definition) => [definition.name, definition]));
  const taken = new Set([...reserved, ...distinct.keys()]);
  return [...distinct.values()].sort(byName).map((definition) => {
    const fine = ACCEPTED_NAME.test(definition.name) && !reserved.includes(definition.name);
    const name = fine ? definition.name : freeName(definition.name, taken);
    taken.add(name);
    return { name, definition };
  });
}

function freeName(original: string, taken: ReadonlySet<string>): string {
  const plain = ACCEPTED_NAME.test(original)
    ? `mcp_${original}`
    : original.replace(/[^\w-]+/g, "_");
  const telling = /[a-z\d]/i.test(plain);
  if (telling && plain.length <= MAX_NAME_CHARS && !taken.has(plain)) return plain;
  for (let suffix = shortHash(original); ; suffix = shortHash(suffix)) {
    const stem = telling ? plain.slice(0, MAX_NAME_CHARS - suffix.length - 1) : "mcp";
    if (!taken.has(`${stem}_${suffix}`)) return `${stem}_${suffix}`;
  }
}

/** By code unit, since a locale's order differs between machines. */
function byName(a: { name: string }, b: { name: string }): number {
  return Number(a.name > b.name) - Number(a.name < b.name);
}
