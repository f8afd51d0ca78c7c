export const TABLE_STYLE = `
table { width: 100%; border-collapse: collapse; }
th { color: var(--faint); font-size: .8rem; font-weight: 600; text-align: left; }
tbody tr { border-top: 1px solid var(--line); }
button, input, select { color: inherit; font: inherit; }
.controls, .pager { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem; }
.controls { margin-bottom: .25rem; }
.controls > *, .pager button, .command button { padding: .3rem .6rem; border: 1px solid var(--active); border-radius: 6px; background: var(--card); }
.controls ::placeholder { color: var(--faint); }
.controls input { flex: 1 1 8rem; min-width: 0; }
.controls select { flex: 0 1 auto; min-width: 6rem; max-width: min(15rem, 100%); field-sizing: content; }
.controls .chosen { border-color: var(--link); color: var(--link); }
.pager { padding-top: .6rem; border-top: 1px solid var(--line); }
.pager span { margin-right: auto; color: var(--faint); }
button:enabled { cursor: pointer; }
button[aria-disabled=true] { opacity: .45; cursor: default; }
th button { padding: 0; border: 0; background: none; white-space: nowrap; }
th[aria-sort] button::after { content: " ↕" / ""; opacity: .55; }
th[aria-sort=ascending] button::after { content: " ↑" / ""; opacity: 1; }
th[aria-sort=descending] button::after { content: " ↓" / ""; opacity: 1; }
th[aria-sort$=scending] { color: var(--link); }
.listing :is(th, td) { padding: .45rem .75rem .45rem 0; vertical-align: baseline; }
.listing td > :is(.name, .text, .note) { display: block; }
.listing td > :is(.bad, .warn, .good, .info) { margin: 0 .25rem .15rem 0; }
.name { font-weight: 600; }
.listing td.opens { position: relative; padding-left: 1.25rem; cursor: pointer; }
.opens button { position: absolute; left: 0; width: 1.25rem; padding: 0; border: 0; background: none; color: var(--link); text-align: left; }
.opens button::before { content: "▸" / ""; }
.opens [aria-expanded=true]::before { content: "▾" / ""; }
.listing .details { border-top: 0; }
.listing .details td { padding: 0 0 .75rem 1.25rem; }
.heading { margin-top: .5rem; font-weight: 600; }
.listing .view { display: none; }
@media print, (min-width: 62.01rem) {
  .listing table { table-layout: fixed; }
  .listing col:first-child { width: 23%; }
  #tokens col:is(:first-child, :nth-child(4)) { width: auto; }
  #stale col:nth-child(6) { width: 23%; }
  #tokens col:nth-child(5) { width: 8.25em; }
  #tokens col:nth-child(n + 6) { width: 7.4em; }
  #clusters col:nth-child(n + 6) { width: 6.3em; }
  :is(#tokens, #stale) col:is(:nth-child(2), :nth-child(3)), #rbac col:nth-child(2) { width: 10.5%; }
  #rbac col:nth-child(3) { width: 10.3em; }
  #rbac col:nth-child(5) { width: 31%; }
}
@media screen and (max-width: 62rem) {
  .listing :is(table, thead, tbody) { display: block; }
  .listing thead tr:last-child { display: flex; flex-wrap: wrap; }
  .listing tbody tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(8.5rem, 1fr)); padding: .5rem 0; }
  .listing td { padding: .15rem .5rem .15rem 0; }
  .listing td:empty { display: none; }
  .listing td:is(:first-child, [data-title=Status], [data-title=Advice], [data-title=Binding], [data-title=Fix]) { grid-column: 1 / -1; }
  .listing td + td::before { content: attr(data-title); display: block; color: var(--faint); font-size: .68rem; text-transform: uppercase; }
  .controls select { flex: 1 1 8rem; }
}
`;
