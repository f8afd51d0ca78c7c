import type { Route } from "../../../functions/domain/policy/channels.ts";
import type { PolicyFile } from "../../../functions/domain/policy/file-schema.ts";
import { LEVELS, type Rated, severityOf } from "./severity.ts";

/** Whom a notification concerns. News of a whole cluster has no namespace and no owner. */
export interface Audience {
  namespace: string | null;
  owner: string | null;
}

function fits(names: string[] | undefined, name: string | null): boolean {
  return names === undefined || (name !== null && names.includes(name));
}

/** The entries of `notify` that are about this audience. The model's patterns are plain names. */
export function entriesFor({ notify = [] }: PolicyFile, cluster: string, audience: Audience): Route[] {
  const { namespace, owner } = audience;
  return notify.filter(
    (one) => fits(one.owner, owner) && fits(one.namespace, namespace) && fits(one.cluster, cluster),
  );
}

/** The channels of those entries whose filters let the event through. */
export function channelsAmong(entries: Route[], event: Rated): string[] {
  const isGrave = (least = "low"): boolean => LEVELS.indexOf(severityOf(event)) >= LEVELS.indexOf(least);
  return entries
    .filter(({ types, minSeverity }) => fits(types, event.type) && isGrave(minSeverity))
    .map(({ slack, webhook }) => slack ?? webhook ?? "");
}
