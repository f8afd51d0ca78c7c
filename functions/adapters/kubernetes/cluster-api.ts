import * as z from "zod";
import type { Identity } from "../../domain/access/identities.ts";
import { digest } from "../../domain/base/digest.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { ID_BY_ADDRESS } from "../../domain/kubernetes/cluster.ts";
import {
  INVALID_SINCE_LABEL,
  LABEL_WRITER,
  LAST_USED_LABEL,
  TOKEN_SECRET_TYPE,
  TRACKING_CONFIG_MAP,
} from "../../domain/kubernetes/token-secret.ts";
import { tenantFor } from "../../domain/policy/merge.ts";
import type { Policy } from "../../domain/policy/policy.ts";
import type { ClusterApi } from "../../ports/cluster-api.ts";
import { readAdmission } from "./admission/rules.ts";
import { tryStamp } from "./admission/trial.ts";
import { apiPath } from "./api-path.ts";
import { listGrants } from "./grants.ts";
import { toNamespace, toServiceAccount, toTokenSecret } from "./metadata.ts";
import { referenceReads } from "./references/reads.ts";
import { readStaleCounter } from "./stale-counter.ts";
import { Client, METADATA, METADATA_LIST } from "./transport/client.ts";
import type { Endpoint } from "./transport/credentials.ts";
import { TIMEOUTS, type Timeouts } from "./transport/http.ts";
import { clientAs } from "./transport/service-account-client.ts";
import { type Writer, write } from "./write.ts";

export interface ConnectOptions {
  /** Take on one ServiceAccount for each phase, rather than act with the endpoint's own rights. */
  serviceAccounts: boolean;
  impersonate: Policy["impersonate"];
  /** The annotations to keep beside the labels. */
  ownerFrom?: Policy["ownerFrom"];
  timeouts?: Timeouts | undefined;
}

const versionSchema = z.object({ gitVersion: z.string().regex(/^v1\.\d+/) });
const trackingSchema = z.object({ data: z.object({ since: z.string().optional() }).nullish() });
const namespaceSchema = z.object({ metadata: z.looseObject({}) });

export function connect(
  endpoint: Endpoint,
  { serviceAccounts, impersonate, ownerFrom = [], timeouts = TIMEOUTS }: ConnectOptions,
): ClusterApi {
  const as = (identity: Identity): Client =>
    serviceAccounts ? clientAs(identity, endpoint, timeouts) : new Client(endpoint, endpoint.own, timeouts);
  const scanner = as("scanner");
  const [invalidator, deleter, evictor] = [as("invalidator"), as("deleter"), as("evictor")];
  const writer = (client: Client, namespace: string): Writer => {
    const name = tenantFor(impersonate, namespace);
    return { client, scanner, tenant: name === null ? null : { namespace, name } };
  };

  return {
    async version() {
      const { gitVersion } = await scanner.read(
        "read the server's version",
        { method: "GET", path: "/version" },
        versionSchema,
      );
      return { version: gitVersion, minor: Number.parseInt(gitVersion.slice(3), 10) };
    },

    async trackingSince() {
      const path = apiPath("configmaps", { namespace: "kube-system", name: TRACKING_CONFIG_MAP });
      const map = await scanner.find("read the tracking ConfigMap", path, trackingSchema);
      return map && (map.data?.since ?? "");
    },

    // One Secret is read through a list too: its metadata does not tell its type, and the selector does.
    tokenSecrets: (only) =>
      scanner.list(
        "token Secrets",
        apiPath("secrets", { namespace: only?.namespace }),
        (item) => toTokenSecret(item, ownerFrom),
        {
          fieldSelector: `type=${TOKEN_SECRET_TYPE}${only?.name ? `,metadata.name=${only.name}` : ""}`,
          accept: METADATA_LIST,
        },
      ),

    stampedSecrets: (days, namespace) =>
      scanner.list(
        "token Secrets in use",
        apiPath("secrets", { namespace }),
        (item) => toTokenSecret(item, []),
        {
          fieldSelector: `type=${TOKEN_SECRET_TYPE}`,
          labelSelector: `${LAST_USED_LABEL} in (${days.join(",")})`,
          accept: METADATA_LIST,
        },
      ),
    admission: () => readAdmission(scanner),
    tryStamp: (secret, day) => tryStamp(writer(invalidator, secret.namespace), secret, day),

    serviceAccounts: (namespace) =>
      scanner.list("ServiceAccounts", apiPath("serviceaccounts", { namespace }), (item) =>
        toServiceAccount(item, ownerFrom),
      ),

    async namespaces(only) {
      if (only === undefined)
        return scanner.list("Namespaces", apiPath("namespaces"), (item) => toNamespace(item, ownerFrom), {
          accept: METADATA_LIST,
        });
      const namespace = await scanner.find(
        `read Namespace ${only}`,
        apiPath("namespaces", { name: only }),
        namespaceSchema,
      );
      return namespace ? [toNamespace(namespace, ownerFrom)] : [];
    },

    ...referenceReads(scanner, ownerFrom),
    grants: () => listGrants(scanner),
    staleCounter: () => readStaleCounter(scanner),
    serverTime: () => scanner.serverTime,

    setInvalidSince(secret, label, inTime) {
      const { uid, resourceVersion } = secret;
      const body = { metadata: { uid, resourceVersion, labels: { [INVALID_SINCE_LABEL]: label } } };
      const headers = { Accept: METADATA, "Content-Type": "application/merge-patch+json" };
      const path = `${apiPath("secrets", secret)}?fieldManager=${LABEL_WRITER}`;
      return write(writer(invalidator, secret.namespace), { method: "PATCH", path, headers, body }, inTime);
    },

    deleteSecret(secret, inTime) {
      const { uid, resourceVersion } = secret;
      const body = { apiVersion: "v1", kind: "DeleteOptions", preconditions: { uid, resourceVersion } };
      // A Secret that a finalizer holds comes back in the reply, so the reply is kept to metadata.
      return write(
        writer(deleter, secret.namespace),
        { method: "DELETE", path: apiPath("secrets", secret), headers: { Accept: METADATA }, body },
        inTime,
      );
    },

    evict({ namespace, name, uid }, inTime) {
      const body = {
        apiVersion: "policy/v1",
        kind: "Eviction",
        metadata: { namespace, name },
        deleteOptions: { preconditions: { uid } },
      };
      return write(
        writer(evictor, namespace),
        { method: "POST", path: `${apiPath("pods", { namespace, name })}/eviction`, body },
        inTime,
      );
    },

    close: () => endpoint.close(),
  };
}

/**
 * The UID of kube-system, which lasts exactly as long as the cluster. Someone with rights in one namespace may not
 * read that, so for them the cluster is known by its address.
 */
export async function identify(api: ClusterApi, server: string): Promise<string> {
  const found = await orClusterError(api.namespaces("kube-system"));
  if (found instanceof ClusterError && found.status === 403) return ID_BY_ADDRESS + digest(server);
  if (found instanceof ClusterError) throw found;
  const [system] = found;
  if (!system)
    throw new ClusterError("the server has no kube-system namespace; is this a Kubernetes API server?");
  return system.uid;
}
