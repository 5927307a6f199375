// Reads the commands and the links of the README and the manual.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const ROOT = join(import.meta.dirname, "..");
export const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`),
];

/** A block that begins like this is not run. */
const NOT_RUN = /^# This needs \S/;
const FENCED = /^ *```(\w*)\n([\s\S]*?)^ *```$/gm;
const OUR_COMMAND = /^\s*(?:\w+=\S+ )*(?:(?:npx )?loop-bench|npm run (?:-s )?(\S+))(?: --)?( .*|$)/;

export function textOf(page: string): string {
  return readFileSync(join(ROOT, page), "utf8");
}

function shellBlocks(text: string): string[] {
  return [...text.matchAll(FENCED)].flatMap(([, language, code = ""]) =>
    language === "sh" ? [code] : [],
  );
}

/**
 * One bash script of the blocks that can run in that place. A block with `npx loop-bench` needs the
 * installed package, so scripts/try-install.sh runs it. Any exit code but 0 ends the script, unless
 * the line expects it with a comment such as `# exits with 1`.
 */
export function scriptOf(text: string, place: "clone" | "package"): string {
  return shellBlocks(text)
    .filter((code) => !NOT_RUN.test(code))
    .filter((code) => code.includes("npx loop-bench") === (place === "package"))
    .join("")
    .replace(/^(.+?) +# exits with (\d+)$/gm, "code=0; $1 || code=$$?; test $$code = $2");
}

/** The arguments that each block gives to loop-bench, whether or not the block can run. */
export function commandsOf(text: string): string[][] {
  const { scripts } = JSON.parse(textOf("package.json"));
  const lines = shellBlocks(text).join("").replaceAll("\\\n", "").split("\n");
  return lines.flatMap((line) => {
    const [found, script, rest = ""] = OUR_COMMAND.exec(line) ?? [];
    if (!found) return [];
    const start = script ? String(scripts[script]).replace("node scripts/loop-bench.js", "") : "";
    return [`${start} ${rest.replace(/"[^"]*"| #.*/g, "")}`.trim().split(/\s+/)];
  });
}

/** The relative links whose file or heading does not exist. */
export function brokenLinks(page: string, text: string): string[] {
  const links = [...text.replace(FENCED, "").matchAll(/\]\((?!https?:)([^)]+)\)/g)];
  return links
    .map(([, link = ""]) => link)
    .filter((link) => {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(join(ROOT, target))) return true;
      return anchor !== undefined && !anchorsOf(textOf(target)).includes(anchor);
    });
}

/** As GitHub makes them from headings. */
function anchorsOf(text: string): string[] {
  return [...text.replace(FENCED, "").matchAll(/^#+ (.+)$/gm)].map(([, heading = ""]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}
