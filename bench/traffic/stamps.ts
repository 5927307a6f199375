// The times and ids that an agent writes anew each time, and by which no request can be known.

const DAY = "(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?,? )?";
const MONTH = String.raw`(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?`;
const DATE = String.raw`\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[./]\d\d?[./]\d{4}|${MONTH} {1,2}\d\d?(?:st|nd|rd|th)?(?:,? \d{4})?|\d\d? ${MONTH} \d{4}`;
const TIME = String.raw`\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d|\s?[AaPp][Mm]\b)?`;
/** Seconds since 1970, or a finer unit. */
const EPOCH = String.raw`[12]\d{9}(?:\d{3}){0,3}(?:\.\d{1,9})?(?!\d)`;
const UUID = String.raw`[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}|[\da-f]{32}\b`;

export const STAMP = new RegExp(
  String.raw`\b(?:${UUID}|${DAY}(?:${DATE})(?:(?:T|,? )${TIME})?|${TIME}|${EPOCH})`,
  "g",
);
