import { InputError } from "../input-error.ts";
import { readTextFile } from "../text/files.ts";

/** The motions that the bundled corpus covers. */
export const BUNDLED_MOTIONS: readonly string[] = [
  "Employers should adopt a four-day working week",
  "City centres should be closed to private cars",
  "企业应当把远程办公作为默认的工作方式",
  "Nuclear power should be expanded to cut emissions",
  "Schools should ban smartphones during the school day",
  "Governments should pay a universal basic income",
  "城市应当按垃圾量向居民收费",
  "Teams should build agents on a framework rather than write their own loop",
];

const MAX_MOTION_CHARS = 500;

/** The motion on one line. `where` names it in errors. */
export function checkMotion(text: string, where = "the motion"): string {
  const motion = text.replace(/\s+/g, " ").trim();
  if (!/[^\s\p{C}]/u.test(motion)) {
    throw new InputError(`${where} is empty. Give one, such as "${BUNDLED_MOTIONS[0]}".`);
  }
  if (motion.length > MAX_MOTION_CHARS) {
    throw new InputError(
      `${where} is over the limit of ${MAX_MOTION_CHARS} characters. Shorten it.`,
    );
  }
  return motion;
}

/** One motion a line. Blank lines, and lines that start with #, are skipped. */
export function readMotions(path: string): string[] {
  const motions = readTextFile(path, "motions file", 2 ** 20)
    .split("\n")
    .flatMap((line, index) =>
      /^[\s\p{C}]*(#|$)/u.test(line) ? [] : [checkMotion(line, `line ${index + 1} of ${path}`)],
    );
  if (motions.length === 0) {
    throw new InputError(`the motions file ${path} is empty. Write one motion a line.`);
  }
  return motions;
}
