import { memoize, partition, uniq } from "es-toolkit";
import { connect, identify } from "../../adapters/kubernetes/cluster-api.ts";
import { contextEndpoint } from "../../adapters/kubernetes/transport/context-endpoint.ts";
import type { Endpoint } from "../../adapters/kubernetes/transport/credentials.ts";
import type { Kubeconfig } from "../../adapters/kubernetes/transport/kubeconfig/file.ts";
import { contextNames, contextServer, entryNamed } from "../../adapters/kubernetes/transport/kubeconfig.ts";
import { type Cluster, ID_BY_ADDRESS } from "../../domain/kubernetes/cluster.ts";
import { parseClusterArn } from "../../domain/kubernetes/eks-address.ts";
import { inBatches } from "../../jobs/base/in-batches.ts";
import { leavesBlind } from "../../jobs/pass/scan-cluster.ts";

export const CONTEXTS_AT_ONCE = 5;

export function orBlind<T>(asking: Promise<T>): Promise<T | Error> {
  return asking.catch((error: unknown) => {
    if (leavesBlind(error)) return error;
    throw error;
  });
}

/** The contexts of a kubeconfig, and what their servers say about who they are. Each is asked once. */
export class Contexts {
  readonly config: Kubeconfig;
  readonly #serviceAccounts: boolean;
  readonly #ids = new Map<string, Promise<string>>();

  constructor(config: Kubeconfig, serviceAccounts: boolean) {
    this.config = config;
    this.#serviceAccounts = serviceAccounts;
  }

  /** One endpoint serves every connection, so that an exec plugin runs once. */
  readonly endpoint: (name: string) => Endpoint = memoize((name: string) =>
    contextEndpoint(this.config, name),
  );

  async idOf(name: string): Promise<string> {
    const endpoint = this.endpoint(name);
    const api = connect(endpoint, { serviceAccounts: this.#serviceAccounts, impersonate: {} });
    const id = this.#ids.get(name) ?? identify(api, endpoint.server).finally(() => api.close());
    this.#ids.set(name, id);
    return id;
  }

  /** Null where the server does not answer, or may not tell its UID. */
  async uidOf(name: string): Promise<string | null> {
    const id = await orBlind(this.idOf(name));
    return id instanceof Error || id.startsWith(ID_BY_ADDRESS) ? null : id;
  }

  /** A context's cluster under all its names, with no id. Those at its address are asked, and those in `asked`. */
  async describe(name: string, asked: string[] = []): Promise<Cluster> {
    const { config } = this;
    const others = contextNames(config).filter((other) => other !== name);
    const [own, server] = [entryNamed(config.contexts, name), contextServer(config, name)];
    const isSame = async (other: string): Promise<boolean> => {
      const entry = entryNamed(config.contexts, other);
      if (entry?.cluster === own?.cluster && entry?.user === own?.user) return true;
      const sharesAddress = server !== null && contextServer(config, other) === server;
      if (!sharesAddress && !asked.includes(other)) return false;
      const uid = await this.uidOf(name);
      const otherUid = uid && (await this.uidOf(other));
      // In doubt the address decides, because a further name can only make a policy more careful.
      return otherUid ? otherUid === uid : sharesAddress;
    };
    const answers = await inBatches(others, isSame, { size: CONTEXTS_AT_ONCE });
    const same = others.filter((_, i) => answers[i]);
    const entries = uniq([name, ...same].flatMap((one) => entryNamed(config.contexts, one)?.cluster ?? []));
    // The AWS CLI names a cluster by its ARN.
    const [arns, entryNames] = partition(entries, (entry) => parseClusterArn(entry) !== null);
    const { account = null, region = null } = parseClusterArn(arns[0] ?? "") ?? {};
    const aliases = uniq([...same, ...arns]).filter((alias) => alias !== name);
    return {
      id: "",
      name,
      aliases,
      entryNames,
      account,
      region,
      tags: null,
      createdAt: null,
      auditLogging: null,
    };
  }
}
