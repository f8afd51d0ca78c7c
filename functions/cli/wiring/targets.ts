import { compact, memoize, sortBy, uniq } from "es-toolkit";
import type { Reached } from "../../adapters/eks/fleet.ts";
import { connect } from "../../adapters/kubernetes/cluster-api.ts";
import {
  chooseContext,
  contextNames,
  loadKubeconfig,
} from "../../adapters/kubernetes/transport/kubeconfig.ts";
import { ClusterError, RequestError } from "../../domain/base/errors.ts";
import type { ClusterRef } from "../../domain/base/names.ts";
import { fullName } from "../../domain/fleet/cluster-label.ts";
import { type Cluster, ID_BY_ADDRESS } from "../../domain/kubernetes/cluster.ts";
import { parseClusterArn } from "../../domain/kubernetes/eks-address.ts";
import { inBatches } from "../../jobs/base/in-batches.ts";
import { clustersNamed, oneCluster } from "../../jobs/fleet/directory.ts";
import { unreachable } from "../../jobs/fleet/reach.ts";
import { recognise } from "../../jobs/fleet/recognise.ts";
import type { Candidate } from "../../jobs/pass/scan-cluster.ts";
import { FLEET, type State } from "../../ports/state.ts";
import type { TargetFlags } from "../options.ts";
import { CONTEXTS_USED } from "../terminal.ts";
import { CONTEXTS_AT_ONCE, Contexts, orBlind } from "./contexts.ts";
import { localFleet } from "./eks.ts";

/** The server answers, but may be a cluster that the state knows under another id. */
class UnsureError extends ClusterError {}

/** The one way from a command's flags to a cluster. The kubeconfig is read when it is first needed. */
export class Targets {
  readonly #flags: TargetFlags;
  readonly #namespaces: string[];

  constructor(flags: TargetFlags & { namespace?: string | undefined }) {
    this.#flags = flags;
    this.#namespaces = compact([flags.namespace]);
  }

  /** Tells what the command is about. A tenant's cluster is recognised in those namespaces. */
  about(tokens: { namespace: string }[]): this {
    for (const { namespace } of tokens) this.#namespaces.push(namespace);
    return this;
  }

  readonly #contexts: () => Contexts = memoize(
    () => new Contexts(loadKubeconfig(this.#flags.kubeconfig), this.#flags.serviceAccounts ?? false),
  );

  /** Every context, or the one that the flags name. Call it first, so that a bad kubeconfig stops the command early. */
  contextNames(all = false): string[] {
    const { config, endpoint } = this.#contexts();
    if (all) return contextNames(config);
    endpoint(this.#context());
    return [this.#context()];
  }

  #context(): string {
    return chooseContext(this.#contexts().config, this.#flags.context);
  }

  /** The cluster that the flags name. Without a state its id is not needed, so its server need not answer. */
  async reach(state: State | null, context?: string): Promise<Reached> {
    const { cluster } = this.#flags;
    if (state && cluster !== undefined) return this.reachKnown(state, await oneCluster(state, cluster));
    const name = context ?? this.#context();
    return this.#through(
      name,
      await (state ? this.#clusterOf(state, name) : this.#contexts().describe(name)),
    );
  }

  /** A cluster by its id, through EKS or a context whose server has that id. Only a `search` tries every context. */
  async reachKnown(state: State | null, wanted: ClusterRef, { search = true } = {}): Promise<Reached> {
    const address = parseClusterArn(wanted.id);
    if (address) {
      const fleet = localFleet([{ account: address.account, regions: [address.region] }], this.#flags);
      const found = await fleet.find(wanted.id);
      if (found.status === "found") return found;
      throw new ClusterError(
        found.status === "not-ready"
          ? unreachable(wanted.name, found.status).message
          : `EKS has no cluster ${wanted.id}`,
      );
    }
    const { config } = this.#contexts();
    const all = contextNames(config);
    const likely = compact([this.#flags.context, wanted.name, config.currentContext]);
    let why = `it has no context ${wanted.name}`;
    for (const name of uniq([...likely.filter((one) => all.includes(one)), ...(search ? all : [])])) {
      const cluster = await orBlind(this.#clusterOf(state, name));
      if (!(cluster instanceof Error) && cluster.id === wanted.id) return this.#through(name, cluster);
      if (name === wanted.name)
        why = cluster instanceof Error ? cluster.message : `the context ${name} now leads to another cluster`;
    }
    throw new ClusterError(`the kubeconfig does not reach ${fullName(wanted)}: ${why}`);
  }

  /** What --cluster or --context names in the state. Only a context that does not answer goes by its name. */
  async storedAs(state: State | null): Promise<string | undefined> {
    const { cluster: wanted, context } = this.#flags;
    if (!state || context === undefined || (await state.directory.get(FLEET, context)))
      return wanted ?? context;
    const found = await orBlind(this.reach(state));
    if (found instanceof UnsureError) throw found;
    if (found instanceof Error) return context;
    const { id, aliases = [] } = found.cluster;
    for (const one of [id, ...aliases]) if (await state.directory.get(FLEET, one)) return one;
    throw new RequestError("not-found", `no scan has seen the cluster that the context ${context} leads to`);
  }

  /** The clusters that these contexts lead to, each once. */
  async candidates(state: State, names: string[]): Promise<Candidate[]> {
    const contexts = this.#contexts();
    const known = (await clustersNamed(state, undefined)).filter(({ id }) => !parseClusterArn(id));
    const each = <T>(work: (name: string) => Promise<T>): Promise<T[]> =>
      inBatches(names, work, { size: CONTEXTS_AT_ONCE });
    // Every context is asked before any is scanned, because only the answers tell which of them are one cluster.
    const uids = compact(await each((name) => contexts.uidOf(name)));
    const answers = await each(async (name) => ({
      name,
      isTenant: (await contexts.uidOf(name)) === null,
      cluster: await orBlind(this.#clusterOf(state, name, names, uids)),
    }));
    const ranked = sortBy(answers, [({ isTenant }) => Number(isTenant)]);
    const bestFor = (id: string): string | undefined =>
      ranked.find(({ cluster }) => !(cluster instanceof Error) && cluster.id === id)?.name;

    const lists = await inBatches(answers, async ({ name, cluster }): Promise<Candidate[]> => {
      if (!(cluster instanceof Error))
        return bestFor(cluster.id) === name
          ? [{ cluster, find: async () => ({ status: "found", ...this.#through(name, cluster) }) }]
          : [];
      // A context that does not answer is known by the id that it had when it last did.
      const [only, another] = known.filter((listing) => listing.name === name);
      const id = only && !another && !(cluster instanceof UnsureError) ? only.id : "";
      // Another context that has answered for the same cluster makes it neither blind nor a second cluster.
      if (bestFor(id) !== undefined) return [];
      return [{ cluster: { ...(await contexts.describe(name)), id }, find: () => Promise.reject(cluster) }];
    });
    return lists.flat();
  }

  async #clusterOf(
    state: State | null,
    name: string,
    asked: string[] = [],
    uids: string[] = [],
  ): Promise<Cluster> {
    const contexts = this.#contexts();
    const id = await contexts.idOf(name);
    const cluster = { ...(await contexts.describe(name, asked)), id };
    if (!state || !id.startsWith(ID_BY_ADDRESS)) return cluster;

    const { serviceAccounts = false, table, state: folder } = this.#flags;
    const api = connect(contexts.endpoint(name), { serviceAccounts, impersonate: {} });
    const known = await recognise(state, api, uniq(this.#namespaces), uids).finally(() => api.close());
    if (typeof known === "object") return known;
    // The default folder is one person's, and no command stores an exemption or a pause there unless it is named.
    if (known === "new" || (table ?? folder) === undefined) return cluster;
    throw new UnsureError(
      `the context ${name} may not get the Namespace kube-system, and its token Secrets do not show which of this state's clusters it is. Name a namespace that a scan has seen (scan -n NAMESPACE), ask for that right, or use a --state of your own. For a cluster that was found through EKS, give --cluster or --api`,
    );
  }

  #through(name: string, cluster: Cluster): Reached {
    const { serviceAccounts = false } = this.#flags;
    const endpoint = (): ReturnType<Reached["endpoint"]> => this.#contexts().endpoint(name);
    CONTEXTS_USED.set(cluster.id, name);
    return {
      cluster,
      endpoint,
      serviceAccounts,
      connect: ({ impersonate, ownerFrom }) =>
        connect(endpoint(), { serviceAccounts, impersonate, ownerFrom }),
      auditLog: null,
    };
  }
}
