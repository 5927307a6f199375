// A page that stands alone. It has no script, and its policy lets it ask for nothing.

import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { explainingFailure, statInput } from "../../../shared/text/files.ts";
import { makeFolder, writeOwn } from "../own-files.ts";
import { Html, html } from "./html.ts";
import { COMMON_STYLE } from "./style.ts";

type Command = "replay" | "report";

interface Document {
  /** The command that writes the page. */
  readonly command: Command;
  readonly title: string;
  /** The rules that follow the common style. The policy allows no other style. */
  readonly style: string;
  readonly body: Html;
}

export function documentOf({ command, title, style, body }: Document): string {
  const rules = COMMON_STYLE + style;
  const policy = `default-src 'none'; style-src 'sha256-${hash("sha256", rules, "base64")}'; img-src data:; base-uri 'none'; form-action 'none'`;
  return html`${new Html(openingOf(command))}
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · loop-bench ${command}</title>
<style>${new Html(rules)}</style></head>
<body>${body}</body></html>
`.markup;
}

/** Replaces only an earlier page, so that a slip in the order of the arguments costs no other file. */
export function saveDocument(target: string, command: Command, text: string): void {
  if (existsSync(target) && !isPage(target, openingOf(command))) {
    throw new InputError(
      `${target} exists, and is not a page that ${command} wrote. Give --html a new file, such as ${command}.html.`,
    );
  }
  makeFolder(dirname(target), "page's folder");
  writeOwn(target, text);
}

function isPage(path: string, opening: string): boolean {
  if (!statInput(path, "page").isFile()) return false;
  const bytes = explainingFailure(path, "page", () => readFileSync(path));
  return bytes.length === 0 || bytes.toString("utf8", 0, opening.length) === opening;
}

/** Every page begins so, which tells it from a file that must not be replaced. */
function openingOf(command: Command): string {
  return `<!doctype html><!-- loop-bench ${command} -->`;
}
