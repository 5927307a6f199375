// One conversation of a recording, on the page of a trace. It shows no time that was not recorded.
import { announce } from "../../../../shared/debate/judge.ts";
import { clip } from "../../../../shared/text/strings.ts";
import { counted } from "../../../core/numbers.ts";
import { documentOf } from "../../../core/page/document.ts";
import { type Content, type Html, html, said } from "../../../core/page/html.ts";
import type { Recording } from "../../../traffic/recording.ts";
import { axis, lane, scaleFor } from "./bars.ts";
import { hasFigures, RECORDED_TIMES, TOKENS, table } from "./figures.ts";
import { matchSteps } from "./match.ts";
import { debateOf, passage } from "./outcome.ts";
import { MAX_TITLE_CHARS } from "./page.ts";
import { type Recorded, USER_LABEL } from "./recorded.ts";
import { outcomeOf } from "./side.ts";
import type { Span } from "./spans.ts";
import { stepList } from "./step-list.ts";
import { linesOf, type Step } from "./steps.ts";
import { STYLE } from "./style.ts";

export async function recordingPage(
  recording: Recording,
  number: number,
  { count, steps, subject, isDebate, model }: Recorded,
): Promise<string> {
  const whole = {
    letter: "",
    steps,
    lines: steps.flatMap(({ lines }) => lines),
    spans: endToEnd(steps),
  };
  const title = clip(subject, MAX_TITLE_CHARS) || `Conversation ${number}`;
  const replies = linesOf(whole, "reply");
  const counts = [
    counted(replies.length, "model call"),
    counted(replies.flatMap(({ message }) => message.toolCalls).length, "tool call"),
  ];
  const credit = recording.holds === "conversations" && recording.credit;
  const scaleMs = scaleFor([whole.spans]);
  const isCounted = hasFigures(whole);
  const isTimed = whole.spans.length > 0;
  const { answers, verdict } = await outcomeOf(steps, isDebate);
  const told = verdict
    ? html`${debateOf(subject, { steps, stop: "answer", answers, verdict })}<p><b>${announce(verdict)}</b></p>`
    : spoken(steps);
  const body = html`<main>
<header><p class="quiet">loop-bench replay</p><h1>${said(title)}</h1>
<nav><a href="#figures">Figures</a><a href="#steps">Steps</a><a href="#transcript">Transcript</a></nav></header>
<div class="card about"><h2>Conversation ${number} of ${count}</h2><p>${counts.join(", ")}</p>
<small>${model && html`${said(model)} · `}${said(recording.name)}</small>${credit && html`<small>Credit: ${said(credit)}</small>`}</div>
<section id="figures"><h2>Figures</h2>
<p class="quiet">${
    isTimed
      ? "The bar puts the model’s replies end to end. A recording does not hold the time of the tools, the loop or the user."
      : `The recording holds no times${isCounted ? "" : " and no token counts"} for this conversation.`
  }${isCounted && " Tokens are the provider’s own counts, where the recording holds them."}</p>
${isTimed && html`<div class="card whole">${lane("", whole.spans, scaleMs)}${axis(scaleMs)}</div>`}
${isCounted && html`<div class="card columns">${table("Time", RECORDED_TIMES.slice(0, 1), [whole], [whole])}${table("Tokens", TOKENS, [whole], [whole])}</div>`}</section>
<section id="steps"><h2>Steps</h2>
<p class="quiet">A step is one model call and the tools that it asks for. Open one for its messages and figures.${recording.holds === "runs" && " This recording holds only the model’s replies, without prompts or tool results."}</p>
${stepList([whole], matchSteps([whole]), RECORDED_TIMES)}</section>
<section id="transcript"><h2>Transcript${isDebate && " and verdict"}</h2>
<div class="card prose">${told}</div></section>
</main>`;
  return documentOf({ command: "replay", title, style: STYLE, body });
}

function endToEnd(steps: readonly Step[]): Span[] {
  let nowMs = 0;
  return steps
    .flatMap(({ spans }) => spans)
    .map(({ kind, toMs }) => {
      const fromMs = nowMs;
      nowMs += toMs;
      return { kind, fromMs, toMs: nowMs };
    });
}

function spoken(steps: readonly Step[]): Content {
  const passages: Html[] = steps
    .flatMap(({ entries = [] }) => entries)
    .flatMap(({ label, text }) => {
      if (label === USER_LABEL) return passage("User", text);
      return label.startsWith("Reply") ? passage(label.replace("Reply", "Agent"), text) : [];
    });
  return passages.length > 0 ? passages : html`<p>Nothing was said beside tool calls.</p>`;
}
