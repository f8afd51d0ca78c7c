import { once } from "es-toolkit";
import { grantIndex } from "../../domain/kubernetes/rbac.ts";
import { noteUnused } from "../../domain/tokens/awakening.ts";
import { withNews } from "../../domain/tokens/news.ts";
import { noteStanding } from "../../domain/tokens/standings.ts";
import { decisionInputOf, type Judging } from "../base/pass.ts";
import { actorOf } from "../base/session.ts";
import type { LiveEntry } from "./entry.ts";
import type { Inventory } from "./inventory.ts";

/** Notes in each record what has changed since the last pass. The event is stored, or lost, with that note. */
export function noteNews(
  pass: Judging,
  live: LiveEntry[],
  grants: Inventory["grants"],
  isWatched: boolean,
): LiveEntry[] {
  const [input, actor] = [decisionInputOf(pass), actorOf(pass)];
  const index = Array.isArray(grants) ? once(() => grantIndex(grants)) : null;
  return live.map((entry) => {
    const { stored, secret } = entry;
    const worstGrant = index && (() => index()(secret.namespace, secret.facts.serviceAccount ?? "")[0]?.[1]);
    const sight = { stored, createdBy: secret.createdBy, worstGrant, isWatched };
    const told = noteUnused(withNews(entry.record, sight, pass.policy, actor), input);
    const record = noteStanding(told, pass.policy, actor.now);
    return record === entry.record ? entry : { ...entry, record };
  });
}
