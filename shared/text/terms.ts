const STOP_WORDS = new Set(
  `a an and are as at be by can do does for from has have how in is it its more of on or rather say
  should than that the their they this to was we were what when which who why will with would
  应当 应该 是否 什么 作为`.split(/\s+/),
);

const UNSPACED = "\\p{Script=Han}\\p{Script=Hiragana}\\p{Script=Katakana}";
const RUNS = new RegExp(`([${UNSPACED}]+)|[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]+`, "gv");

/**
 * The words by which text is searched. Chinese and Japanese have no spaces, so they are cut into
 * overlapping pairs of characters, which needs no dictionary.
 */
export function searchTerms(text: string): string[] {
  const terms: string[] = [];
  for (const [run, unspaced] of text.normalize("NFKC").toLowerCase().matchAll(RUNS)) {
    if (unspaced) terms.push(...pairs([...run]));
    else terms.push(STOP_WORDS.has(run) ? run : singular(run));
  }
  return terms.filter((term) => !STOP_WORDS.has(term));
}

function pairs(characters: string[]): string[] {
  if (characters.length === 1) return characters;
  return characters.slice(1).map((character, index) => characters[index] + character);
}

function singular(word: string): string {
  if (word.length > 4 && word.endsWith("ies")) return `${word.slice(0, -3)}y`;
  return word.length > 3 && word.endsWith("s") && !word.endsWith("ss") ? word.slice(0, -1) : word;
}
