import { DAY, type Day } from "../../../domain/base/time.ts";
import { count } from "../../../domain/base/wording.ts";
import type { ComingStep } from "../../../domain/report/coming-steps.ts";
import type { Filter } from "../kit/table-data.ts";

export const WEEKS = 8;
const SPANS_IN_WEEKS = [1, 2, 4, WEEKS];

function daysSinceMonday(today: Day): number {
  return (new Date(today).getUTCDay() + 6) % 7;
}

/** Week 0 holds the report's date. Weeks start on Monday, so a link to one means the same in the next day's report. */
export function weekOf({ inDays }: ComingStep, today: Day): number {
  return Math.floor((inDays + daysSinceMonday(today)) / 7);
}

/** Such as "5 Mar". */
export function weekStart(week: number, today: Day): string {
  const monday = new Date(Date.parse(today) + (week * 7 - daysSinceMonday(today)) * DAY);
  return monday.toUTCString().slice(5, 11).replace(/^0/, "");
}

/** The choice of the Due filter that shows the rows behind one bar of the timeline. */
export function weekChoice(step: ComingStep["step"], week: number, today: Day): string {
  return `${step}, week of ${weekStart(week, today)}`;
}

function spanChoice(weeks: number): string {
  return `within ${count(weeks, "week")}`;
}

/** Narrows a table to the rows that have a step within some weeks, or one kind of step in one week. */
export function dueFilter<Row>(
  kinds: ComingStep["step"][],
  stepsOf: (row: Row) => ComingStep[],
  today: Day,
): Filter<Row> {
  const weeks = Array.from({ length: WEEKS }, (_, week) => week);
  return {
    title: "Due",
    offered: [
      ...SPANS_IN_WEEKS.map(spanChoice),
      ...kinds.flatMap((kind) => weeks.map((week) => weekChoice(kind, week, today))),
    ],
    choicesOf: (row) =>
      stepsOf(row)
        .filter((step) => step.inDays < WEEKS * 7)
        .flatMap((step) => [
          ...SPANS_IN_WEEKS.filter((span) => step.inDays < span * 7).map(spanChoice),
          weekChoice(step.step, weekOf(step, today), today),
        ]),
  };
}
