// Seeded code and prose of a given length, from model-written templates.
import { hashText, pick, seededRandom } from "../../random.ts";

/** The characters in one o200k token of each kind of text. A tool's arguments hold code as JSON. */
export const CHARS_PER_TOKEN = { code: 4.2, argument: 3.75, prose: 4.55 };

const NOUNS =
  "order invoice account session token cart ledger report queue route tenant batch".split(" ");
const VERBS = "load merge check parse store render resolve archive".split(" ");
const FIELDS = "id status total owner version createdAt region attempts".split(" ");

const CODE = [
  "  const $noun = await $verb$Noun(context, $noun.$field);",
  '  if (!$noun.$field) throw new Error("the $noun has no $field");',
  "  for (const item of $noun.items) totals.set(item.$field, $number);",
  "  // The $noun must be current before we $verb the $noun.",
  '  logger.info("$verb $noun", { $field: $noun.$field, limit: $number });',
  "  const pending = $noun.entries.filter((entry) => entry.$field > $number);",
  "  await context.store.$verb({ ...$noun, $field: $number });",
  "  return $noun;\n}\n\nexport async function $verb$Noun(context: Context, $noun: $Noun) {",
];

const PROSE = [
  "Read the module that handles the $noun before you change how we $verb it.",
  "Keep the $field of each $noun as it is, unless the task says otherwise.",
  "A test should fail when the $noun cannot be found, and say which $field was wrong.",
  "Prefer a small change to the code that we use to $verb the $noun.",
  "The $noun depends on the $noun, so look at both of them first.",
  "Stop and report if more than $number files mention the $field of a $noun.",
];

/** Makes its text on first use, and from then on hands out slices, which V8 does not copy. */
class Pool {
  readonly #templates: readonly string[];
  readonly #lines: number;
  #text: string | undefined;

  constructor(templates: readonly string[], lines: number) {
    this.#templates = templates;
    this.#lines = lines;
  }

  /** The same seed gives the same text. It starts with a whole line, and repeats if it is long. */
  take(chars: number, seed: string): string {
    this.#text ??= this.#generate();
    const text = this.#text;
    let taken = "";
    let start = text.lastIndexOf("\n", hashText(seed) % text.length) + 1;
    for (; taken.length < Math.floor(chars); start = 0) {
      taken += text.slice(start, start + Math.floor(chars) - taken.length);
    }
    return taken;
  }

  #generate(): string {
    const random = seededRandom("coding text");
    const word = (slot: string): string => {
      if (slot === "$number") return String(Math.floor(random() * 500));
      const chosen = pick(slot === "$verb" ? VERBS : slot === "$field" ? FIELDS : NOUNS, random);
      return slot === "$Noun" ? chosen.charAt(0).toUpperCase() + chosen.slice(1) : chosen;
    };
    const line = (): string => `${pick(this.#templates, random).replace(/\$[a-z]+/gi, word)}\n`;
    return Array.from({ length: this.#lines }, line).join("");
  }
}

export const code = new Pool(CODE, 2_000);
export const prose = new Pool(PROSE, 400);
