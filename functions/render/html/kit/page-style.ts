export const PAGE_STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --line: #dde1e7; --ink: #1a202b; --faint: #586274; --link: #1f57c3;
  --bad: #b3261e; --bad-wash: #fdecea; --warn: #855100; --warn-wash: #fdf2d9;
  --good: #1a6b3f; --good-wash: #e2f4e9; --info: #3d4b66; --info-wash: #e9edf4;
  --active: #9aa9bf; --unused: #e59b1c; --invalidated: #3b6fd4; --deleted: #7a55b8; --expired: #d0483e;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #11151c; --card: #1a202a; --line: #303948; --ink: #e5e9f0; --faint: #9ca8ba; --link: #8ab2ff;
    --bad: #ff9c94; --bad-wash: #43201f; --warn: #f2c261; --warn-wash: #3b2f14;
    --good: #7ed6a2; --good-wash: #173526; --info: #bcc8de; --info-wash: #2a3344;
    --active: #66758c; --invalidated: #6394f0; --deleted: #a585dd; --expired: #ee7168;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
body {
  max-width: 84rem; margin: 0 auto; padding: 1.5rem clamp(.75rem, 3vw, 2rem) 3rem;
  background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: .875rem/1.45 -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif;
  font-variant-numeric: tabular-nums;
}
h1, h2, p, ul, figure, dl, dd { margin: 0; padding: 0; }
ul { list-style: none; }
h1 { font-size: 1.6rem; letter-spacing: -.01em; }
h2 { margin: 1.5rem 0 .5rem; font-size: 1.05rem; }
a, summary { color: var(--link); }
summary { margin-top: .5rem; width: fit-content; cursor: pointer; }
details > ul { margin-top: .5rem; }
code { font: .78rem/1.5 ui-monospace, Menlo, Consolas, "Liberation Mono", monospace; }
header, nav { display: flex; flex-wrap: wrap; align-items: end; justify-content: space-between; gap: .5rem 1.25rem; }
nav { justify-content: start; }
.note, .lead, .empty { color: var(--faint); }
.note { font-size: .8rem; }
.lead { margin: -.25rem 0 .5rem; }
.remark { margin-top: .5rem; }
.remark code, .lead code { padding: .1em .3em; border-radius: 4px; background: var(--info-wash); white-space: nowrap; }
.card, .alerts, .tiles li, .empty { border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.card, .empty { padding: .75rem 1rem; }
.bad { --tone: var(--bad); --wash: var(--bad-wash); }
.warn { --tone: var(--warn); --wash: var(--warn-wash); }
.good { --tone: var(--good); --wash: var(--good-wash); }
.info { --tone: var(--info); --wash: var(--info-wash); }
.kind, td > :is(.bad, .warn, .good, .info) {
  display: inline-block; padding: .05rem .5rem; border-radius: 1rem;
  background: var(--wash); color: var(--tone); font-size: .75rem; font-weight: 600; white-space: nowrap;
}
.alerts li { display: grid; grid-template-columns: minmax(var(--badge, 6rem), auto) minmax(0, 1fr); column-gap: .5rem; place-items: baseline start; padding: .5rem 1rem; }
.alerts li + li { border-top: 1px solid var(--line); }
.alerts strong { margin-right: .25rem; }
.command { display: flex; align-items: start; gap: .4rem; margin-top: .3rem; }
.command code {
  padding: .2rem .5rem; border-radius: 4px; background: var(--info-wash); white-space: pre-wrap;
  -webkit-user-select: all; user-select: all;
}
.command button:enabled { flex: none; padding: .15rem .5rem; font-size: .78rem; }
.verdict { margin-top: 1rem; padding: .6rem 1rem; border-radius: 8px; background: var(--wash); font-size: 1rem; }
.verdict strong { color: var(--tone); }
.tiles a { display: block; color: inherit; text-decoration: none; }
.tiles li:has(a:hover) { border-color: var(--link); }
section:focus-visible { outline: none; }
.tiles { display: grid; grid-template-columns: repeat(6, 1fr); gap: .75rem; }
.tiles li { padding: .6rem 1rem; }
.tiles strong { display: block; color: var(--tone, inherit); font-size: 1.6rem; line-height: 1.25; }
.tiles .note { display: block; }
.pair { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); column-gap: .75rem; }
.uneven { align-items: start; }
#owners dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .2rem 1rem; align-items: baseline; }
dt { font-weight: 600; }
.pair section { display: grid; grid-template-rows: auto 1fr; }
@media screen and (max-width: 62rem) {
  .tiles { grid-template-columns: repeat(3, 1fr); }
  .pair { grid-template-columns: minmax(0, 1fr); }
}
@media screen and (max-width: 36rem) {
  .tiles { grid-template-columns: repeat(2, 1fr); }
  #owners dl { grid-template-columns: minmax(0, 1fr); }
  .alerts li { grid-template-columns: minmax(0, 1fr); gap: .25rem; }
}
`;
