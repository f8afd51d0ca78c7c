export const CHART_STYLE = `
.active { --fill: var(--active); }
.unused { --fill: var(--unused); }
.invalidated, .invalidate { --fill: var(--invalidated); }
.delete { --fill: var(--deleted); }
.expire { --fill: var(--expired); }
rect { fill: var(--fill); }
rect.unsure { opacity: .35; }
.weeks { margin-bottom: .5rem; table-layout: fixed; }
.weeks :is(th, td) { padding: .25rem .5rem .25rem 0; vertical-align: middle; overflow-wrap: normal; }
.weeks th + th { text-align: center; }
.weeks th:first-child { width: 4.5rem; }
.bar { display: grid; grid-template-columns: 3.75rem minmax(0, 1fr); align-items: center; font-size: .8rem; }
.bar span { padding-right: .4rem; text-align: right; }
.bar svg { width: 100%; height: .75rem; }
a.bar { border-radius: 4px; text-decoration: none; }
a.bar:is(:hover, [aria-current=true]) { background: var(--info-wash); }
a.bar span { text-decoration: underline; }
.narrowed { margin-bottom: .25rem; font-weight: 600; }
.charts { display: flex; flex-direction: column; gap: .5rem; }
.charts figure { display: flex; flex: 1; flex-direction: column; }
.histogram { flex: 1 0 7.5rem; width: 100%; height: 7.5rem; overflow: visible; }
.histogram text { fill: var(--faint); font-size: .7rem; text-anchor: middle; }
.histogram .start { text-anchor: start; }
.histogram .end { text-anchor: end; }
.histogram .area { fill: var(--invalidated); opacity: .15; }
.histogram .trend { fill: none; stroke: var(--invalidated); stroke-width: 2; vector-effect: non-scaling-stroke; }
.counts { display: flex; flex-wrap: wrap; gap: 0 1.25rem; margin-bottom: .5rem; font-weight: 600; }
#alerts li { --badge: 7.5rem; }
#remaining li { grid-template-columns: 4.5rem minmax(0, 1fr); padding-block: .35rem; }
.histogram line { stroke: var(--line); }
.histogram .period { stroke: var(--ink); stroke-dasharray: 4 3; }
.legend { display: flex; gap: 1rem; color: var(--faint); font-size: .8rem; }
.legend li::before { content: ""; display: inline-block; margin-right: .35rem; border: .3rem solid var(--fill); }
@media screen and (max-width: 36rem) {
  .bar { grid-template-columns: minmax(0, 1fr); }
  .bar span, .weeks th + th { text-align: left; }
  .bar svg { height: .4rem; }
  .histogram text { font-size: .62rem; }
}
`;
