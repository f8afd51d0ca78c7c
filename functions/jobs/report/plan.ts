import { collect, distinctSorted } from "../../domain/base/collections.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { dayOf } from "../../domain/base/time.ts";
import { type Budgeted, budgetKey } from "../../domain/fleet/budget.ts";
import { type ClusterRecord, newClusterRecord } from "../../domain/fleet/cluster-record.ts";
import { departureOf } from "../../domain/fleet/departure.ts";
import { predatesRecovery } from "../../domain/fleet/pause.ts";
import { clusterAt, parseClusterArn, UNLISTED } from "../../domain/kubernetes/eks-address.ts";
import type { PolicyFile } from "../../domain/policy/file-schema.ts";
import { type ClusterPlan, planCluster } from "../../domain/report/plan.ts";
import type { Input } from "../../domain/report/routes.ts";
import { dropNotice } from "../../domain/tokens/notice.ts";
import type { Fleet } from "../../ports/fleet.ts";
import { SINGLETON_KEY } from "../../ports/state.ts";
import { type Page, page } from "../base/paging.ts";
import { clustersNamed } from "../fleet/directory.ts";
import { pauseInForce, type Reading } from "../fleet/pause.ts";

/** Each takes a call to EKS and a read of all its tokens, and a request to the API has 30 seconds. */
const CLUSTERS_ON_A_PAGE = 10;

/** Compares a draft with each cluster's policy in force. `fleet` is the draft's, or null where EKS plays no part. */
export async function plan(
  services: Reading,
  draft: PolicyFile,
  fleet: Fleet | null,
  { cluster, limit, cursor }: Omit<Input<"plan">, "policy">,
): Promise<Page<ClusterPlan>> {
  const known = (await clustersNamed(services.state, cluster)).map(({ id }) => id);
  const discovered = cluster === undefined ? ((await fleet?.discover()) ?? []) : [];
  const sources = distinctSorted([...known, ...discovered]).map((id) => ({
    id,
    async *read(after: string | undefined) {
      if (after === undefined) yield { key: id, rows: await planOne(services, draft, fleet, id) };
    },
  }));
  return page(sources, { limit: Math.min(limit, CLUSTERS_ON_A_PAGE), cursor });
}

async function planOne(
  reading: Reading,
  draft: PolicyFile,
  fleet: Fleet | null,
  id: string,
): Promise<ClusterPlan[]> {
  const { state, now } = reading;
  const address = parseClusterArn(id);
  let record: ClusterRecord | null = await state.clusters.get(id, SINGLETON_KEY);
  record ??= address && newClusterRecord(clusterAt(address));
  if (!record || record.offboardedAt) return [];

  const found = address && fleet ? await orClusterError(fleet.find(id)) : null;
  let isInDraft: boolean | string = true;
  if (found instanceof ClusterError)
    isInDraft = `whether the draft's fleet holds it is unknown: ${found.message}`;
  else if (found?.status === "found") record = { ...record, cluster: found.cluster };
  else if (found?.status === "outside") isInDraft = false;
  else if (found) return [];
  const isOut = record.version === 0 || departureOf(record) !== null || id.endsWith(UNLISTED);
  if (isOut && isInDraft === false) return [];

  const spentOn = async (action: Budgeted): Promise<number> => {
    const budget = await state.budgets.get(id, budgetKey({ day: dayOf(now()), action }));
    return Object.keys(budget?.reservations ?? {}).length;
  };
  const [stored, { pause, recoveredAt }, invalidations, deletions] = await Promise.all([
    collect(state.tokens.list(id)),
    pauseInForce(reading, id),
    spentOn("invalidate"),
    spentOn("delete"),
  ]);
  const tokens = stored
    .filter(({ goneAt, deleted }) => goneAt === null && !deleted)
    .map((token) => (predatesRecovery(token, recoveredAt) ? dropNotice(token) : token));
  const spent = { invalidate: invalidations, delete: deletions };
  return [planCluster({ record, tokens, pause, spent, isInDraft }, draft, now())];
}
