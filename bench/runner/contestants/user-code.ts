// A user's own TypeScript or JavaScript, loaded as their editor and compiler would read it.
import { registerHooks } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { InputError } from "../../../shared/input-error.ts";
import { readTextFile } from "../../../shared/text/files.ts";
import { clip, errorText } from "../../../shared/text/strings.ts";
import { ROOT, whereTyped } from "../../core/paths.ts";

const MAX_SOURCE_BYTES = 16 * 2 ** 20;
const PACKAGE = /^agent-loop-bench(\/|$)/;
const OUR_CODE = ["api", "bench", "loops", "shared"].map(
  (area) => `${pathToFileURL(ROOT)}/${area}/`,
);

let hooked = false;

/** `what` names the file's role in errors, such as "loop file". */
export async function importUserFile(path: string, what: string): Promise<Record<string, unknown>> {
  const file = whereTyped(path);
  readTextFile(file, what, MAX_SOURCE_BYTES); // Says best why a file is absent or no text.
  hookUserCode();
  try {
    return await import(pathToFileURL(file).href);
  } catch (error) {
    throw new InputError(
      `the ${what} ${path} failed to load: ${shortCause(error)} ${remedy(error)}`,
    );
  }
}

/** Gives one line with no folder of this machine in it, since results get shared. */
export function shortCause(error: unknown): string {
  const [line = ""] = errorText(error).split("\n");
  const short = line.replace(/(?<=^|[\s'"(])(?:file:\/\/)?(?:\/[^\s/'"]+)+\//g, "");
  return `${clip(short, 300).replace(/\.$/, "")}.`;
}

function remedy(error: unknown): string {
  const { code } = Object(error) as NodeJS.ErrnoException;
  if (code === "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX")
    return "Use only TypeScript that can be erased.";
  if (code === "ERR_MODULE_NOT_FOUND") return "Install that package, or correct the path.";
  // Node gives no code where a module lacks an export that is imported.
  if (error instanceof SyntaxError && !code) return 'If it names a type, write "import type".';
  return "Correct the file.";
}

function hookUserCode(): void {
  if (hooked) return;
  hooked = true;
  registerHooks({
    resolve(specifier, context, next) {
      try {
        return next(specifier, context);
      } catch (error) {
        if (!isUsers(context.parentURL)) throw error;
        // A file outside any project can still import this package by its name.
        if (PACKAGE.test(specifier))
          return next(specifier, { ...context, parentURL: import.meta.url });
        // TypeScript lets "./tools" and "./tools.js" stand for tools.ts.
        for (const ending of specifier.startsWith(".") ? [".ts", "/index.ts"] : []) {
          try {
            return next(specifier.replace(/\.js$/, "") + ending, context);
          } catch {}
        }
        throw error;
      }
    },
    load(url, context, next) {
      if (!isUsers(url) || !/\.m?[jt]s$/.test(url)) return next(url, context);
      const source = readTextFile(fileURLToPath(url), "file", MAX_SOURCE_BYTES);
      // `npm init` declares CommonJS, under which Node would refuse an import or an export.
      if (!/^\s*(import|export)[\s{*"']/m.test(source)) return next(url, context);
      const format = url.endsWith("ts") ? "module-typescript" : "module";
      return { format, source, shortCircuit: true };
    },
  });
}

function isUsers(url = ""): boolean {
  const ours = url.includes("/node_modules/") || OUR_CODE.some((area) => url.startsWith(area));
  return url.startsWith("file:") && !ours;
}
