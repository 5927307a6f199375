// One or two traces as a page that stands alone. It has no script, and asks for nothing.

import { basename } from "node:path";
import { clip } from "../../../../shared/text/strings.ts";
import { counted } from "../../../core/numbers.ts";
import { documentOf, saveDocument } from "../../../core/page/document.ts";
import { type Html, html, said } from "../../../core/page/html.ts";
import type { Trace } from "../format.ts";
import { axis, HATCHING, keyTo, kinds, lane, scaleFor } from "./bars.ts";
import { TIMES, TOKENS, table } from "./figures.ts";
import { matchSteps } from "./match.ts";
import { comparison, ending, transcript } from "./outcome.ts";
import { type ShownTrace, sideOf } from "./side.ts";
import { nameOf, stepList } from "./step-list.ts";
import { linesOf } from "./steps.ts";
import { STYLE } from "./style.ts";

export async function writePage(
  target: string,
  traces: readonly { path: string; trace: Trace }[],
): Promise<void> {
  const sides = await Promise.all(
    traces.map(({ path, trace }, at) => sideOf(trace, at === 0 ? "A" : "B", basename(path))),
  );
  saveDocument(target, "replay", page(sides));
}

export const MAX_TITLE_CHARS = 140;

export function page(sides: readonly ShownTrace[]): string {
  const rows = matchSteps(sides);
  const scaleMs = scaleFor(sides.map(({ spans }) => spans));
  const tasks = sides.map(({ header }) => header.task);
  const subjects = new Set(tasks.map((task) => (task.kind === "ask" ? task.prompt : task.motion)));
  const title = [...subjects].map((subject) => clip(subject, MAX_TITLE_CHARS)).join(" / ");
  const debated = tasks.some(({ kind }) => kind === "debate");
  const body = html`${HATCHING}<main>
<header><p class="quiet">loop-bench replay</p><h1>${said(title)}</h1>
<nav><a href="#timeline">Timeline</a><a href="#steps">Steps</a><a href="#transcript">Transcript</a></nav></header>
<div class="columns">${sides.map(about)}</div>
${comparison(sides, rows)}
<section id="timeline"><h2>Timeline</h2>
<p class="quiet"><b>One run is no benchmark.</b> The first step includes warm-up: building agents, compiling code and connecting. For figures with intervals, use <code>loop-bench run</code>.</p>
<div class="card whole"><div class="legend">${kinds().map(keyTo)}</div>
${sides.map(({ letter, spans }) => lane(letter, spans, scaleMs))}${axis(scaleMs)}</div>
<div class="card columns">${table("Time", TIMES, sides, sides)}${table("Tokens", TOKENS, sides, sides)}</div>
<p class="quiet note">Loop overhead is the wall time less model wait, tool time and retries, so it includes writing the trace and any refereeing. Model wait is timed in the loop, so it includes the loop’s own model client. Tools that run side by side count once. Retries are attempts that were tried again, and the waits after them. Tokens are those of the replies.</p></section>
<section id="steps"><h2>Steps</h2>
<p class="quiet">A step is one model call and the tools that it asks for. All are drawn to one scale. Open one for its messages, tokens and cache hits.</p>
${stepList(sides, rows, TIMES)}</section>
<section id="transcript"><h2>Transcript${debated && " and verdict"}</h2>
${debated && html`<p class="quiet">The speeches are as the model wrote them, before the referee’s marks.</p>`}
${transcript(sides)}</section>
</main>`;
  return documentOf({ command: "replay", title, style: STYLE, body });
}

function about(side: ShownTrace): Html {
  const { model, stream, date } = side.header;
  const counts = [
    counted(linesOf(side, "step").length, "model call"),
    counted(linesOf(side, "tool_call").length, "tool call"),
    counted(linesOf(side, "retry").length, "retried attempt"),
  ];
  return html`<div class="card about"><h2>${nameOf(side)}</h2>
<p><b>${ending(side)}</b></p><p>${counts.join(", ")}</p>
<small>${said(model)}, ${stream ? "streamed" : "plain replies"} · ${said(side.file)} · ${date.replace(/T(\d\d:\d\d).*Z$/, " $1 UTC")}</small></div>`;
}
