import { partition } from "es-toolkit";
import { distinctSorted } from "../../domain/base/collections.ts";
import { ClusterError, orClusterError, RequestError } from "../../domain/base/errors.ts";
import { qualified } from "../../domain/base/names.ts";
import { dayOf } from "../../domain/base/time.ts";
import type { ClusterAddress } from "../../domain/kubernetes/eks-address.ts";
import { referenceIndex } from "../../domain/kubernetes/references.ts";
import type { WorkloadObject } from "../../domain/kubernetes/workload.ts";
import { type Consumer, consumerName, type Migration, type Way } from "../../domain/migration/migration.ts";
import { obstacleIn } from "../../domain/migration/projected-volume.ts";
import type { Explanation, TokenView } from "../../domain/report/token-view.ts";
import type { ClusterApi } from "../../ports/cluster-api.ts";
import type { ReadPodSecrets } from "../../ports/pod-specs.ts";
import { inBatches } from "../base/in-batches.ts";

export interface MigrationSources {
  api: ClusterApi;
  readPodSecrets: ReadPodSecrets;
  address: ClusterAddress | null;
  /** The policy's patterns of custom kinds that are not read. */
  skippedKinds: readonly string[];
  now: number;
}

/** Reads how a token is used. It changes nothing. */
export async function planMigration(
  sources: MigrationSources,
  { cluster, token, evidence }: Explanation,
  way: Way | undefined,
): Promise<Migration> {
  const { api, address } = sources;
  const { namespace, serviceAccount } = token;
  const [secrets, accounts, { version }] = await Promise.all([
    api.tokenSecrets(way === "secret" ? undefined : token),
    api.serviceAccounts(namespace),
    api.version(),
  ]);
  if (!secrets.some(({ uid }) => uid === token.uid))
    throw new RequestError("not-found", `${qualified(token)} is deleted, so there is nothing to replace`);
  if (serviceAccount === null || !accounts.some(({ name }) => name === serviceAccount))
    throw new RequestError(
      "not-found",
      `the ServiceAccount of ${qualified(token)} is gone, so the token no longer works`,
    );

  const objects = await api.workloads(namespace, new Set([token.name]));
  const [workloads, others, grants] = await Promise.all([
    readConsumers(sources, token, objects),
    readOtherReferences(sources, token, objects),
    way === "iam" ? api.grants() : [],
  ]);
  return {
    cluster,
    eks: address || version.includes("-eks-") ? { address } : null,
    token,
    serviceAccount,
    today: dayOf(sources.now),
    callers: evidence.callers,
    secrets: secrets.filter((secret) => secret.namespace === namespace),
    grants,
    ...workloads,
    ...others,
  };
}

async function readConsumers(
  { readPodSecrets }: MigrationSources,
  token: TokenView,
  objects: WorkloadObject[],
): Promise<Pick<Migration, "consumers" | "leftovers" | "oldPods">> {
  const listed = new Set(objects.map(({ uid }) => uid));
  const [made, own] = partition(
    objects.filter(({ secrets }) => secrets.includes(token.name)),
    ({ controller }) => controller !== null && listed.has(controller.uid),
  );
  const consumers = await inBatches(own, async ({ kind, name, controller }): Promise<Consumer[]> => {
    const pod = await readPodSecrets(token.namespace, { kind, name });
    if (!pod) return [];
    return [
      {
        kind,
        name,
        controller: controller && consumerName(controller),
        pod,
        obstacle: obstacleIn(pod, token),
      },
    ];
  });
  // A workload's pods go with its next rollout, but its old ReplicaSets and Jobs stay.
  const leftovers = made.filter(({ pod }) => pod === null).map(consumerName);
  const oldPods = made.filter(({ pod }) => pod && !pod.finished).map(({ name }) => name);
  return { consumers: consumers.flat(), leftovers: distinctSorted(leftovers), oldPods };
}

async function readOtherReferences(
  { api, skippedKinds }: MigrationSources,
  { namespace, name, serviceAccount }: TokenView,
  objects: WorkloadObject[],
): Promise<Pick<Migration, "otherReferences" | "errors">> {
  const names = new Set([name]);
  const [links, custom] = await Promise.all([
    api.links(namespace, names),
    orClusterError(api.customReferences(names, skippedKinds)),
  ]);
  const { references, unread } =
    custom instanceof ClusterError ? { references: [], unread: [{ cause: custom.message }] } : custom;
  const token = { namespace, name, account: serviceAccount, owner: null };
  // A workload that takes the Secret itself is a consumer. One that only holds its name is listed here.
  const mentioning = objects.map((object) => ({ ...object, secrets: [] }));
  const { all } = referenceIndex(mentioning, () => [...links, ...references])(token);
  return {
    otherReferences: distinctSorted(all.map(({ by }) => by)),
    errors: unread.map(({ cause }) => cause),
  };
}
