/** What the page of `replay` adds to the common style. */
export const STYLE = `
h1 .said { white-space: normal; }
.about h2 { font-size: 1.05rem; }
.about small, .finding p + p { margin-top: 0.35rem; }
.finding .said { white-space: normal; }
.apart { border-color: var(--quiet); }
.badge { display: inline-block; width: 1.15rem; border-radius: 4px; background: var(--line); color: var(--ink); font-size: 0.75rem; line-height: 1.15rem; text-align: center; vertical-align: 0.1em; }
.defs { position: absolute; width: 0; height: 0; }
.retry { fill: url(#hatch); }
#hatch rect { fill: var(--retry); }
.key line { stroke: var(--quiet); }
.lane { display: grid; grid-template-columns: 1.15rem 1fr 5.75rem; gap: 0 0.6rem; align-items: center; min-height: 1.4rem; font-size: 0.8125rem; }
.bar { width: 100%; height: 1.2rem; border-right: 1px solid var(--line); background: linear-gradient(to right, var(--line) 1px, transparent 1px) 0 0 / 25% 100%; }
.whole { margin-bottom: 1rem; }
.whole .bar { height: 2.75rem; margin: 0.2rem 0; }
.axis { grid-column: 2; display: flex; justify-content: space-between; color: var(--quiet); font-size: 0.75rem; }
.axis span { display: flex; justify-content: center; width: 0; white-space: nowrap; }
.steps { padding: 0; }
.steps > details + details { border-top: 1px solid var(--line); }
.ruler, .steps > details > summary { display: grid; grid-template-columns: 12rem 1fr; gap: 0.25rem 0.5rem; align-items: center; }
.ruler { margin-top: 1.25rem; padding: 0 calc(1.25rem + 1px) 0.25rem calc(2.25rem + 1px); }
.ruler h3 { margin-left: -2.25rem; }
.steps > details > summary { position: relative; padding: 0.45rem 1.25rem 0.45rem 2.25rem; list-style: none; }
.steps > details > summary::-webkit-details-marker { display: none; }
.steps > details > summary::before { content: ""; position: absolute; left: 0.9rem; top: 1rem; width: 0.45rem; height: 0.45rem; border: solid var(--quiet); border-width: 0 2px 2px 0; rotate: -45deg; }
.steps > details[open] > summary::before { rotate: 45deg; }
.steps > details > summary:hover b:not(.badge) { text-decoration: underline; }
.inside { display: grid; gap: 1rem; padding: 0.5rem 1.25rem 1.25rem 2.25rem; }
.retried { font-size: 0.875rem; }
.entry { margin-top: 0.75rem; }
.entry > .said { display: block; max-width: 50rem; }
.entry > summary, .entry > small { color: var(--quiet); font-size: 0.8125rem; font-weight: 600; }
.inside .entry { padding: 0.5rem 0.75rem; background: var(--page); border-radius: 6px; font-size: 0.875rem; }
.prose > .entry, .prose > p { margin-top: 1rem; }

@media (max-width: 40rem) {
  .inside { padding: 0.75rem; }
  .lane { grid-template-columns: 1.15rem 1fr 4.75rem; column-gap: 0.4rem; font-size: 0.75rem; }
  .axis span:nth-child(even) { visibility: hidden; }
  .whole .lane { grid-template-columns: 1.15rem 1fr; }
  .whole .time { grid-column: 2; }
  .whole .axis span:last-child { justify-content: end; }
  .ruler, .steps > details > summary { grid-template-columns: 1fr; padding-inline: 0.75rem; }
  .ruler h3 { margin-left: -0.75rem; }
  .steps > details > summary > :first-child { padding-left: 1.55rem; }
  .steps > details > summary small:not(.opening) { display: inline; margin-left: 0.5rem; }
}
@media (forced-colors: active) {
  .model, .tool, .overhead, #hatch rect { fill: CanvasText; }
}
`;
