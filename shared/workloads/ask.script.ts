import { currentTurn, type Script } from "../agent/script.ts";
import { clip, hasChinese } from "../text/strings.ts";
import { relevantPassages, searchFor, sentencesOf } from "../tools/search.script.ts";

/** Searches once for the question, and reports what came back. It answers any request. */
export const askScript: Script = (request) => {
  const { cue, results } = currentTurn(request);
  const question = clip(cue, 400);
  const search = results.length === 0 ? searchFor(request, [question]) : undefined;
  if (search) return search;

  const [found, nothing] = hasChinese(question)
    ? ["检索到的材料如下：", "我没有找到与这个问题有关的证据。"]
    : ["Here is what the evidence says:", "I found no evidence on that question."];
  const findings = relevantPassages(results, question).map(
    (passage) => `- ${sentencesOf(passage).slice(0, 2).join(" ")} [${passage.id}]`,
  );
  return { text: findings.length > 0 ? [found, ...findings].join("\n") : nothing };
};
