// What any suite can give the page: its findings, and how it was run.
import { plainText } from "../../core/markdown.ts";
import { html } from "../../core/page/html.ts";
import type { Results } from "../../core/results.ts";
import { agentNotes, notSupported } from "../../suites/sentences.ts";
import type { Entry } from "../entry.ts";
import { commitOf, machineOf } from "../provenance.ts";
import { sectionOf } from "../suite-page.ts";
import { withUnlikeBlocks } from "../unlike.ts";
import type { Verdict } from "../user/verdict.ts";
import { folded, list, type Part, table } from "./elements.ts";

/** For a suite whose contestants cannot be compared in one sentence each. */
export function suiteVerdict(results: Entry): Verdict {
  const { setting, findings } = sectionOf(results);
  return {
    title: results.view.question,
    lead: plainText(setting),
    findings: findings.map(plainText),
    caveats: [],
  };
}

export function suitesPart(stored: readonly Entry[]): Part {
  const suites = stored.map((results) => {
    const { setting, findings, table: figures, limits } = sectionOf(results);
    const texts = [...findings.map(plainText), ...notSupported(results)];
    const blocks = withUnlikeBlocks([...texts, ...(figures ? [figures] : [])], results);
    const notes = [...(figures ? [] : agentNotes(results)), ...limits.map(plainText)];
    return folded(results.view.question, [
      html`<p>${plainText(setting)}</p>`,
      list(blocks.filter((block) => typeof block === "string")),
      blocks.map(
        (block) => typeof block !== "string" && table(`The ${results.suite} suite`, block),
      ),
      html`<p class="quiet note">${notes.join(" ")}</p><p class="quiet note">${runText(results)}</p>`,
    ]);
  });
  return {
    id: "details",
    title: "Details and method",
    content: html`<div class="card">${suites}</div>`,
  };
}

export function runText({ provenance: run }: Results): string {
  return `"${run.command}" ran on ${run.date.slice(0, 10)}, on ${machineOf(run)}, with Node ${run.node}. Commit of loop-bench: ${commitOf(run)}.`;
}
