// The matched steps, each of which opens to its figures and messages.
import { clip } from "../../../../shared/text/strings.ts";
import { counted } from "../../../core/numbers.ts";
import { type Content, type Html, html, said } from "../../../core/page/html.ts";
import { axis, badge, lane, milliseconds, scaleFor } from "./bars.ts";
import { hasFigures, type Times, TOKENS, table } from "./figures.ts";
import type { Row } from "./match.ts";
import { entriesOf } from "./match.ts";
import type { Column } from "./side.ts";
import { linesOf, runTitle, type Step } from "./steps.ts";

const MAX_OPENING_CHARS = 100;

export function stepList(sides: readonly Column[], rows: readonly Row[], times: Times): Html {
  if (rows.length === 0) return html`<p>No step was recorded.</p>`;
  const scaleMs = scaleFor(sides.flatMap(({ steps }) => steps.map(({ spans }) => spans)));
  const isTimed = sides.some(({ steps }) => steps.some(({ spans }) => spans.length > 0));
  const runs = [...Map.groupBy(rows, ({ run }) => run)].map(
    ([run, own]) =>
      html`<div class="ruler"><h3>${runTitle(run)}</h3>${isTimed && axis(scaleMs)}</div>
<div class="card steps">${own.map((row) => stepRow(sides, row, times, isTimed ? scaleMs : undefined))}</div>`,
  );
  return html`${runs}`;
}

/** Where nothing was timed, there is no scale, and the first words of a step take the place of its bar. */
function stepRow(sides: readonly Column[], row: Row, times: Times, scaleMs?: number): Html {
  const { id, number, steps, difference } = row;
  const present = steps.filter((step) => step !== undefined);
  const retries = sides.flatMap(({ letter }, at) =>
    linesOf(steps[at] ?? { lines: [] }, "retry").map(
      ({ attempt, waitMs, reason }) =>
        html`<p class="retried">${badge(letter)} Attempt ${attempt} failed, with ${milliseconds(waitMs)} to wait: ${said(reason)}</p>`,
    ),
  );
  const tags = [difference && "differs", retries.length > 0 && "retried"].map(
    (tag) => tag && html` <span class="tag">${tag}</span>`,
  );
  const columns = difference
    ? sides.map((side, at) => html`<div><h4>${nameOf(side)}</h4>${messages(steps[at])}</div>`)
    : html`<div>${sides.length > 1 && html`<h4>The same in A and B</h4>`}${messages(steps[0])}</div>`;
  return html`<details id="${id}"><summary>
<span><b>Step ${number}</b>${tags}<small>${[...new Set(present.map(gist))].join(" / ")}</small></span>
<span>${scaleMs ? sides.map(({ letter }, at) => lane(letter, steps[at]?.spans, scaleMs)) : present.map(opening)}</span></summary>
<div class="inside">${present.some(hasFigures) && html`<div class="columns">${table("Time", times, sides, steps)}${table("Tokens", TOKENS, sides, steps)}</div>`}
${retries}<div class="columns">${columns}</div></div></details>
`;
}

export function nameOf({ letter, header }: Column): Html {
  return html`${badge(letter)} ${said(header?.loop ?? "")}`;
}

function opening(step: Step): Html {
  const text = entriesOf(step).find(({ folded }) => !folded)?.text ?? "";
  return html`<small class="opening">${said(clip(text.replace(/\s+/g, " "), MAX_OPENING_CHARS))}</small>`;
}

function gist(step: Step): string {
  if (linesOf(step, "step")[0]?.purpose) return "summary";
  const calls = linesOf(step, "reply")[0]?.message.toolCalls.length;
  if (calls === undefined) return "no reply";
  return calls > 0 ? counted(calls, "tool call") : "answer";
}

function messages(step: Step | undefined): Content {
  const entries = step ? entriesOf(step) : [];
  if (entries.length === 0)
    return html`<p class="quiet">${step ? "No message" : "No such step"}.</p>`;
  return entries.map(({ label, text, folded }) =>
    folded
      ? html`<details class="entry"><summary>${label}</summary>${said(text)}</details>`
      : html`<div class="entry"><small>${label}</small>${said(text)}</div>`,
  );
}
