import { groupBy } from "../../domain/base/collections.ts";
import { isUnjustified, unjustifiedFirst } from "../../domain/report/register-view.ts";
import { mostUrgentFirst, needsActionNow, statusOf } from "../../domain/report/token-urgency.ts";
import type { TokenView } from "../../domain/report/token-view.ts";
import { DELETE, INVALIDATE, LAST_USED, type TokenColumn } from "./token-rows.ts";

interface Section {
  title: string;
  fits(token: TokenView): boolean;
  columns: TokenColumn[];
  /** How many rows it shows. One that delivers a notice, or that previews a step, is never cut. */
  most?: number;
}

const UNTIL: TokenColumn = ["UNTIL", ({ justification }) => justification?.until ?? null];

/** A token is in the first section that fits it. */
const SECTIONS = {
  changed: { title: "Changed by this run", fits: ({ applied }) => applied, columns: [INVALIDATE, DELETE] },
  urgent: { title: "Act now", fits: needsActionNow, columns: [LAST_USED] },
  due: {
    title: "Due",
    fits: ({ action, reason }) => action !== "keep" || reason === "over-budget" || reason === "paused",
    columns: [LAST_USED, INVALIDATE],
  },
  owners: {
    title: "For their owners to keep or retire",
    fits: (token) => isUnjustified(token) || statusOf(token) === "to be removed",
    columns: [LAST_USED],
    most: 50,
  },
  retiring: {
    title: "On their way out",
    fits: ({ disposition }) => disposition !== "justified",
    columns: [INVALIDATE, DELETE],
    most: 20,
  },
  justified: { title: "Justified", fits: () => true, columns: [UNTIL], most: 20 },
} satisfies Record<string, Section>;

export type SectionName = keyof typeof SECTIONS;

/** Sorts a cluster's tokens into the sections of the scan's table. */
export function sectionsOf(tokens: TokenView[]): (name: SectionName) => Section & { tokens: TokenView[] } {
  const all: Section[] = Object.values(SECTIONS);
  const groups = groupBy(mostUrgentFirst(tokens), (token) => all.find(({ fits }) => fits(token)));
  return (name) => {
    const within = groups.get(SECTIONS[name]) ?? [];
    return { ...SECTIONS[name], tokens: name === "owners" ? unjustifiedFirst(within) : within };
  };
}
