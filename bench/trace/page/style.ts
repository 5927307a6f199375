export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --ink: #1b2028; --quiet: #59626f; --line: #dde1e7; --link: #1a5fb4;
  --model: #6b93c9; --tool: #0b7a5c; --retry: #c2255c; --overhead: #d96c00;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12151a; --card: #1b1f27; --ink: #e6e9ee; --quiet: #9ea8b6; --line: #313845; --link: #8ab8f5;
    --model: #5580bb; --tool: #45d1a6; --retry: #f783ac; --overhead: #ffab47;
  }
}
* { box-sizing: border-box; min-width: 0; }
body { margin: 0; background: var(--page); color: var(--ink); font: 0.9375rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
main { max-width: 68rem; margin: auto; padding: 2rem 1.5rem 4rem; }
header { margin-bottom: 1.5rem; }
section { margin-top: 2.5rem; }
section > p { max-width: 50rem; margin-bottom: 1rem; }
h1, h2, h3, h4, p { margin: 0; }
h1 { margin: 0.15rem 0 0.6rem; font-size: clamp(1.3rem, 4vw, 1.85rem); line-height: 1.25; }
h1 .said { white-space: normal; }
h2 { margin-bottom: 0.3rem; font-size: 1.2rem; }
h3, h4 { font-size: 1em; }
b, h1, h2, h3, h4 { font-weight: 600; }
small { display: block; font-size: 0.8125rem; }
small, .quiet { color: var(--quiet); }
a { color: var(--link); text-underline-offset: 0.2em; }
nav, .legend { display: flex; flex-wrap: wrap; gap: 0.25rem 1.25rem; }
:focus-visible, details:target { outline: 2px solid var(--link); outline-offset: 1px; border-radius: 6px; }
.said { white-space: pre-wrap; }
.note { margin-top: 0.75rem; font-size: 0.8125rem; }
.card, .finding { padding: 1rem 1.25rem; background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(20rem, 100%), 1fr)); gap: 1rem; }
.card.columns, .inside .columns { column-gap: 2.5rem; align-items: start; }
.about h2 { font-size: 1.05rem; }
.about small, .finding p + p { margin-top: 0.35rem; }
.finding { margin-top: 1rem; }
.finding .said { white-space: normal; }
.apart { border-color: var(--quiet); }
.badge { display: inline-block; width: 1.15rem; border-radius: 4px; background: var(--line); color: var(--ink); font-size: 0.75rem; line-height: 1.15rem; text-align: center; vertical-align: 0.1em; }
.tag { padding: 0 0.4rem; border: 1px solid var(--quiet); border-radius: 1rem; font-size: 0.75rem; white-space: nowrap; }

.defs { position: absolute; width: 0; height: 0; }
.model { fill: var(--model); }
.tool { fill: var(--tool); }
.overhead { fill: var(--overhead); }
.retry { fill: url(#hatch); }
#hatch rect { fill: var(--retry); }
.key { display: inline-flex; align-items: center; gap: 0.45rem; }
.key svg { flex: none; width: 1.25rem; height: 1.1rem; }
.key line { stroke: var(--quiet); }
.legend { margin-bottom: 0.75rem; font-size: 0.875rem; }
.lane { display: grid; grid-template-columns: 1.15rem 1fr 5.75rem; gap: 0 0.6rem; align-items: center; min-height: 1.4rem; font-size: 0.8125rem; }
.bar { width: 100%; height: 1.2rem; border-right: 1px solid var(--line); background: linear-gradient(to right, var(--line) 1px, transparent 1px) 0 0 / 25% 100%; }
.whole { margin-bottom: 1rem; }
.whole .bar { height: 2.75rem; margin: 0.2rem 0; }
.time, td { text-align: right; font-variant-numeric: tabular-nums; }
.axis { grid-column: 2; display: flex; justify-content: space-between; color: var(--quiet); font-size: 0.75rem; }
.axis span { display: flex; justify-content: center; width: 0; white-space: nowrap; }

table { width: 100%; border-collapse: collapse; font-size: 0.875rem; overflow-wrap: normal; }
th, td { padding: 0.3rem 0 0.3rem 0.5rem; vertical-align: top; }
td .quiet { white-space: nowrap; }
th { font-weight: 400; text-align: right; }
th:first-child { padding-left: 0; text-align: left; }
th .key { display: flex; }
thead th { font-weight: 600; }
tbody tr { border-top: 1px solid var(--line); }

summary { cursor: pointer; }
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
  main { padding: 1.25rem 0.75rem 3rem; }
  .card:not(.steps), .finding, .inside { padding: 0.75rem; }
  table, td small { font-size: 0.75rem; }
  .lane { grid-template-columns: 1.15rem 1fr 4.75rem; column-gap: 0.4rem; font-size: 0.75rem; }
  .axis span:nth-child(even) { visibility: hidden; }
  .whole .lane { grid-template-columns: 1.15rem 1fr; }
  .whole .time { grid-column: 2; }
  .whole .axis span:last-child { justify-content: end; }
  .ruler, .steps > details > summary { grid-template-columns: 1fr; padding-inline: 0.75rem; }
  .ruler h3 { margin-left: -0.75rem; }
  .steps > details > summary > :first-child { padding-left: 1.55rem; }
  .steps > details > summary small { display: inline; margin-left: 0.5rem; }
}
@media (forced-colors: active) {
  .model, .tool, .overhead, #hatch rect { fill: CanvasText; }
}
`;
