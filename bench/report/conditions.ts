import { PROFILES } from "../gateway/profiles.ts";
import type { Results } from "../results/format.ts";
import { markdownCode } from "./markdown.ts";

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
