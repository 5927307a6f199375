/** What the page of `report` adds to the common style. */
export const STYLE = `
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
