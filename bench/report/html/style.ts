/** What the page of `report` adds to the common style. */
export const STYLE = `
:root { --s0: #0072b2; --s1: #d55e00; --s2: #00875f; --s3: #b5599a; --s4: #a87400; --s5: #59626f; }
@media (prefers-color-scheme: dark) {
  :root { --s0: #56b4e9; --s1: #ff9448; --s2: #45d1a6; --s3: #e5a0cc; --s4: #e6c84f; --s5: #9ea8b6; }
}
h3 { margin-bottom: 0.5rem; }
ul { margin: 0.5rem 0 0; padding-left: 1.25rem; }
li + li { margin-top: 0.35rem; }
.card + .card, .card > * + details, .group + .group, .group + .scroll { margin-top: 1rem; }
.verdict > ul { font-size: 1.1rem; }
.caveats { margin-top: 1rem; padding-top: 0.75rem; border-top: 1px solid var(--line); font-size: 0.875rem; }
.caveats h3 { margin: 0; }
.failed { margin-bottom: 1rem; border-left: 4px solid var(--retry); }
.finding > p + p, details > p, details > .scroll, .card > p + * { margin-top: 0.5rem; }
.scroll { overflow-x: auto; }
.scroll th[scope=row], .scroll .left { text-align: left; }
.scroll th, .scroll td { min-width: 4.5rem; }
.scroll th[scope=row] { min-width: 6rem; overflow-wrap: anywhere; }
.scroll img { display: block; width: 100%; min-width: 36rem; max-width: 52rem; margin: auto; }
.row { display: grid; grid-template-columns: 13rem 1fr 14rem; gap: 0 0.75rem; align-items: center; margin-top: 0.3rem; font-size: 0.875rem; }
.row svg { width: 100%; height: 1.2rem; }
.plot { display: block; width: 100%; height: 15rem; margin: 0.75rem 0 3rem; overflow: visible; }
.frame { padding: 0 1.25rem 0 3.75rem; }
.plot text { fill: var(--quiet); font-size: 0.75rem; }
.plot .grid { stroke: var(--line); }
.series line { stroke: currentColor; stroke-width: 2; }
.series text { fill: currentColor; font-size: 0.9rem; text-anchor: middle; dominant-baseline: central; }
.key svg.series { width: 2rem; }
.s0 { color: var(--s0); } .s1 { color: var(--s1); } .s2 { color: var(--s2); }
.s3 { color: var(--s3); } .s4 { color: var(--s4); } .s5 { color: var(--s5); }
.s1 line, .s3 line, .s5 line { stroke-dasharray: 6 3; }
@media (max-width: 40rem) {
  .verdict > ul { font-size: 1rem; }
  .row { grid-template-columns: 1fr auto; margin-top: 0.6rem; font-size: 0.8125rem; }
  .row svg { grid-area: 2 / 1 / 3 / 3; }
}
@media (forced-colors: active) {
  .model, .tool, .overhead { fill: CanvasText; }
}
@media print {
  nav { display: none; }
  .card, .finding { break-inside: avoid; }
}
`;
