/** For the tables of the evidence, which have no controls and show every row. */
export const PLAIN_TABLE_STYLE = `
.plain { overflow-x: auto; }
.plain :is(th, td) { padding: .4rem .9rem .4rem 0; vertical-align: baseline; }
.plain :is(th, td):last-child { padding-right: 0; }
.plain :is(th, td):not(:first-child, :last-child) { overflow-wrap: normal; }
.plain :is(th, td):first-child { width: 24%; min-width: 9rem; }
.plain time { white-space: nowrap; }
:is(#removed, #survivors) .plain th:last-child { width: 36%; min-width: 14rem; }
#policies .plain th:first-child { width: 9em; }
#sums .plain :is(th, td):first-child { width: 40%; }
#sums .plain :is(th, td):not(:first-child) { text-align: right; }
@media print {
  .plain { overflow: visible; padding: 0; border: 0; font-size: 7.5pt; line-height: 1.25; }
  .plain :is(th, td) { padding: 2pt 6pt 2pt 0; font-size: inherit; }
  .plain .note { font-size: 6.5pt; }
  .plain td > :is(.bad, .warn, .good, .info) { padding: 0; background: none; font-size: inherit; white-space: normal; }
  #policies tr { break-inside: auto; }
}
`;
