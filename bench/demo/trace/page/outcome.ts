// What came of the runs: how they ended, where they part, what was said, and who won.
import { announce } from "../../../../shared/debate/judge.ts";
import { FORFEIT_MARK } from "../../../../shared/debate/referee.ts";
import { hasWords, withoutCalls, withoutThinking } from "../../../../shared/debate/spoken.ts";
import { excerptsAtDifference } from "../../../../shared/text/difference.ts";
import { equalJson, parseJson } from "../../../../shared/text/strings.ts";
import { counted } from "../../../core/numbers.ts";
import { type Content, type Html, html, said } from "../../../core/page/html.ts";
import { badge } from "./bars.ts";
import type { Row } from "./match.ts";
import type { ShownTrace } from "./side.ts";
import { nameOf } from "./step-list.ts";
import { linesOf, runTitle } from "./steps.ts";

export function ending(side: ShownTrace): Content {
  if (side.stop === undefined) return "The trace is cut off. Its figures end at the last event.";
  if (side.stop === "answer") return side.verdict ? announce(side.verdict) : "Answered.";
  const error = linesOf(side, "end").at(-1)?.error;
  return html`Stopped with “${side.stop}”${error ? html`: ${said(error)}` : "."}`;
}

export function comparison(sides: readonly ShownTrace[], rows: readonly Row[]): Content {
  const [a, b] = sides;
  if (!a || !b || rows.length === 0) return undefined;
  const unlike = (["task", "model", "tools", "stream", "maxSteps", "context"] as const).filter(
    (field) => !equalJson(a.header[field], b.header[field]),
  );
  const setUp =
    unlike.length > 0 && html`<p>They were set up differently: ${unlike.join(", ")}.</p>`;
  const row = rows.find(({ difference }) => difference);
  if (!row?.difference) {
    return html`<div class="finding"><p><b>The runs agree:</b> the same messages, tool calls and results in ${counted(rows.length, "step")}.</p>${setUp}</div>`;
  }
  const { id, run, number, steps, difference } = row;
  const excerpts = excerptsAtDifference(difference[0]?.text ?? "", difference[1]?.text ?? "");
  const versions = sides.map(({ letter }, at) => {
    const entry = difference[at];
    const nothing = steps[at] ? "Nothing more in this step." : "No such step.";
    return html`<p>${badge(letter)} ${entry ? html`${entry.label}: ${said(String(parseJson(excerpts[at] ?? "")))}` : nothing}</p>`;
  });
  return html`<div class="finding apart"><p><b>The runs first differ at <a href="#${id}">${runTitle(run)}, step ${number}</a>.</b></p>${versions}${setUp}</div>`;
}

export function transcript(sides: readonly ShownTrace[]): Html {
  const told = sides.map((side) => html`${speeches(side)}<p><b>${ending(side)}</b></p>`);
  if (told.length > 1 && told[0]?.markup === told[1]?.markup) {
    return html`<div class="card prose"><h3>The same in A and B</h3>${told[0]}</div>`;
  }
  const columns = sides.map(
    (side, at) => html`<div class="card prose"><h3>${nameOf(side)}</h3>${told[at]}</div>`,
  );
  return html`<div class="columns">${columns}</div>`;
}

function speeches(side: ShownTrace): Content {
  const { task } = side.header;
  if (task.kind === "debate") return debateOf(task.motion, side);
  const given = [...side.answers.values()].map((text) => passage("Answer", text));
  return [passage("Question", task.prompt), ...given];
}

export function debateOf(
  motion: string,
  { answers, steps, stop, verdict }: Pick<ShownTrace, "answers" | "steps" | "stop" | "verdict">,
): Content {
  const runs = [...new Set(steps.map(({ run }) => run))];
  const turns = runs.flatMap((run) => {
    const brokenOff = stop !== "answer" && run === runs.at(-1) && !answers.has(run);
    if (!run.startsWith("turn") || brokenOff) return [];
    const spoken = withoutCalls(withoutThinking(answers.get(run) ?? ""));
    return passage(runTitle(run), hasWords(spoken) ? spoken : FORFEIT_MARK);
  });
  const ballots = verdict?.ballots.map(({ first, winner, reason }) =>
    passage(`Ballot with “${first}” as debater A: ${winner ?? "not valid"}`, reason),
  );
  return [passage("Motion", motion), turns, ballots];
}

export function passage(title: string, text: string): Html {
  return html`<div class="entry"><small>${title}</small>${said(text)}</div>`;
}
