import { PROFILES } from "../gateway/profiles.ts";
import type { Results } from "../results/format.ts";
import { markdownCode, markdownText } from "./markdown.ts";
import { counted, figure } from "./numbers.ts";

const SOURCES = { simulated: "**Simulated.**", live: "**Live.**", recorded: "**Recorded.**" };

/** What answered the calls, how fast, and in which form. */
export function conditions({ provenance, rows }: Results): string {
  const values = (name: string): unknown[] => [
    ...new Set(rows.flatMap(({ params }) => params[name] ?? [])),
  ];
  const profiles = Object.entries(PROFILES).flatMap(([name, { description }]) =>
    values("profile").includes(name) ? `The ${markdownCode(name)} model ${description}.` : [],
  );
  const forms = values("stream");
  const replies = forms.length === 1 ? [`Replies are ${forms[0] ? "" : "not "}streamed.`] : [];
  return [SOURCES[provenance.source], ...profiles, ...replies].join(" ");
}

/** Which conversations of the recording were played, as plain text. */
export function playedText({ recording }: Results, verb = "played"): string {
  if (!recording) return "";
  const { name, conversations, played } = recording;
  const which = played < conversations ? `a sample of ${figure(played)} of the` : "all";
  return `Each loop ${verb} ${which} ${counted(conversations, "conversation")} of ${name}.`;
}

/** Whose data the recording is, and how it was made, as far as it says. */
export function recordingSource({ recording }: Results): string[] {
  const { credit, command } = recording ?? {};
  return [
    ...(credit ? [`Data: ${markdownText(credit.replace(/\.?$/, "."))}`] : []),
    ...(command ? [`The recording was made with ${markdownCode(command)}.`] : []),
  ];
}
