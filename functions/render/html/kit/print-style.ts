/** Chromium repeats a table's head on each page but leaves out the buttons in it, so titles are printed as text. */
export const PRINT_STYLE = `
@page { margin: 12mm 10mm; @bottom-right { content: counter(page) " of " counter(pages); font: 7pt sans-serif; } }
@media print {
  :root { --page: #fff; font-size: 9pt; print-color-adjust: exact; }
  body { max-width: none; padding: 0 1px; }
  nav, summary, .controls, .pager button, .command button, .opens button, .hint { display: none; }
  a { color: inherit; text-decoration: none; }
  :focus-visible { outline: none; }
  h2 { margin-top: 1rem; }
  h2, .lead { break-after: avoid; }
  tr, figure, .alerts li, #live, #owners, .pair:not(.uneven) { break-inside: avoid; }
  details::details-content { content-visibility: visible; }
  .listing { padding: 0; border: 0; font-size: 6.8pt; line-height: 1.2; }
  .listing .view { display: table-row; color: var(--faint); }
  .listing :is(th, td) { padding: 1.5pt 4pt 1.5pt 0; font-size: inherit; }
  .listing .note { font-size: 6pt; }
  .listing td > :is(.bad, .warn, .good, .info) { margin: 0 3pt 0 0; padding: 0; background: none; font-size: inherit; white-space: normal; }
  #tokens td[data-title=Status] > .note { display: inline; }
  .listing td.opens { padding-left: 0; }
  .listing th button { display: none; }
  .listing th::before { content: attr(data-title); }
  #tokens col:first-child { width: 23%; }
  a.bar span { text-decoration: none; }
}
`;
