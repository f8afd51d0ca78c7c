import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { DAY } from "../../domain/base/time.ts";
import { type Cluster, ID_BY_ADDRESS } from "../../domain/kubernetes/cluster.ts";
import { parseClusterArn } from "../../domain/kubernetes/eks-address.ts";
import type { ClusterApi } from "../../ports/cluster-api.ts";
import { SINGLETON_KEY, type State } from "../../ports/state.ts";
import { inBatches } from "../base/in-batches.ts";
import { clustersNamed } from "./directory.ts";

/**
 * Which of the state's clusters a server is, for a caller who may not read its id. A token Secret's UID that the
 * state holds proves that it is that cluster. A Secret that a complete pass would have seen, and did not, proves that
 * it is another. `unscanned` are the ids of clusters that the state is about to get.
 */
export async function recognise(
  state: State,
  api: ClusterApi,
  namespaces: string[],
  unscanned: string[],
): Promise<Cluster | "new" | "unsure"> {
  const listed = (await clustersNamed(state, undefined)).map(({ id }) => id);
  const ids = [...new Set([...listed, ...unscanned])].filter((id) => !id.startsWith(ID_BY_ADDRESS));
  if (ids.length === 0) return "new";
  const lists = await inBatches(namespaces.length > 0 ? namespaces : [undefined], async (namespace) => {
    const secrets = await orClusterError(api.tokenSecrets(namespace ? { namespace } : undefined));
    return secrets instanceof ClusterError ? [] : [{ prefix: namespace && `${namespace}/`, secrets }];
  });
  const readable = lists.flat();
  const live = readable.flatMap(({ secrets }) => secrets);
  const uids = new Set(live.map(({ uid }) => uid));
  const holdsOne = async (id: string): Promise<boolean> => {
    for (const { prefix } of readable)
      for await (const { uid } of state.tokens.list(id, { prefix })) if (uids.has(uid)) return true;
    return false;
  };

  const verdicts = await inBatches(ids, async (id) => {
    const record = await state.clusters.get(id, SINGLETON_KEY);
    // What was found through EKS is reached only through EKS, which also gives its audit log.
    if (record && (await holdsOne(id))) return parseClusterArn(id) ? "unsure" : record.cluster;
    // The day allows for a long pass, and for clocks that differ.
    const seenUntil = Date.parse(record?.lastCompleteAt ?? "") - DAY;
    return live.some(({ facts }) => Date.parse(facts.createdAt) < seenUntil) ? "new" : "unsure";
  });
  return verdicts.find((one) => typeof one === "object") ?? (verdicts.includes("unsure") ? "unsure" : "new");
}
