/** The style that every page starts from. */
export const COMMON_STYLE = `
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
.finding { margin-top: 1rem; }
.tag { padding: 0 0.4rem; border: 1px solid var(--quiet); border-radius: 1rem; font-size: 0.75rem; white-space: nowrap; }

.model { fill: var(--model); }
.tool { fill: var(--tool); }
.overhead { fill: var(--overhead); }
.key { display: inline-flex; align-items: center; gap: 0.45rem; }
.key svg { flex: none; width: 1.25rem; height: 1.1rem; }
.legend { margin-bottom: 0.75rem; font-size: 0.875rem; }
.time, td { text-align: right; font-variant-numeric: tabular-nums; }

table { width: 100%; border-collapse: collapse; font-size: 0.875rem; overflow-wrap: normal; }
th, td { padding: 0.3rem 0 0.3rem 0.5rem; vertical-align: top; }
td .quiet { white-space: nowrap; }
th { font-weight: 400; text-align: right; }
th:first-child { padding-left: 0; text-align: left; }
th .key { display: flex; }
thead th { font-weight: 600; }
tbody tr { border-top: 1px solid var(--line); }

summary { cursor: pointer; }

@media (max-width: 40rem) {
  main { padding: 1.25rem 0.75rem 3rem; }
  .card, .finding { padding: 0.75rem; }
  table, td small { font-size: 0.75rem; }
}
`;
