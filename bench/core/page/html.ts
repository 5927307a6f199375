import { hasChinese } from "../../../shared/text/strings.ts";
import { withoutControls } from "../terminal.ts";

/** Markup that this code wrote. Anything else is text, and is escaped. */
export class Html {
  readonly markup: string;

  constructor(markup: string) {
    this.markup = markup;
  }
}

export type Content = Html | string | number | false | undefined | readonly Content[];

export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(parts.map((part, index) => part + markupOf(values[index])).join(""));
}

/** Words of a user, a model or a tool: line breaks stay, and their direction stays their own. */
export function said(text: string): Html {
  return html`<bdi class="said"${hasChinese(text) && html` lang="zh"`}>${text}</bdi>`;
}

function markupOf(value: Content): string {
  if (value === undefined || value === false) return "";
  if (value instanceof Html) return value.markup;
  if (typeof value === "object") return value.map(markupOf).join("");
  return withoutControls(String(value)).replace(
    /[&<>"']/g,
    (character) => `&#${character.charCodeAt(0)};`,
  );
}
