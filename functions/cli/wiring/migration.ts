import { readPolicy } from "../../adapters/files/read-policy.ts";
import { connect } from "../../adapters/kubernetes/cluster-api.ts";
import { podSecretsReader } from "../../adapters/kubernetes/pod-specs.ts";
import { Client } from "../../adapters/kubernetes/transport/client.ts";
import { TIMEOUTS } from "../../adapters/kubernetes/transport/http.ts";
import { clientAs } from "../../adapters/kubernetes/transport/service-account-client.ts";
import type { TokenName } from "../../domain/base/names.ts";
import { namesOf } from "../../domain/kubernetes/cluster-names.ts";
import { parseClusterArn } from "../../domain/kubernetes/eks-address.ts";
import type { Migration, Way } from "../../domain/migration/migration.ts";
import { policyFor } from "../../domain/policy/overrides.ts";
import { planMigration } from "../../jobs/migration/plan-migration.ts";
import type { TargetFlags } from "../options.ts";
import { withOperations } from "./operations.ts";
import { Targets } from "./targets.ts";

/** The callers come from the state or the deployment. Neither keeps pod specs or bindings, so the cluster is read too. */
export async function readMigration(
  flags: TargetFlags,
  token: TokenName,
  way: Way | undefined,
): Promise<Migration> {
  const targets = new Targets(flags).about([token]);
  const { explanation, target } = await withOperations(
    flags,
    async ({ explain }, state) => {
      const explanation = await explain({ ...token, cluster: flags.cluster });
      const target = await (state ? targets.reach(state) : targets.reachKnown(null, explanation.cluster));
      return { explanation, target };
    },
    targets,
  );
  const { cluster, serviceAccounts } = target;
  const address = [cluster.id, ...namesOf(cluster)].map(parseClusterArn).find(Boolean) ?? null;
  const endpoint = target.endpoint();
  const client = serviceAccounts
    ? clientAs("scanner", endpoint, TIMEOUTS)
    : new Client(endpoint, endpoint.own, TIMEOUTS);
  const api = connect(endpoint, { serviceAccounts, impersonate: {} });
  const { skippedKinds = [] } = policyFor(readPolicy(flags.policy), cluster);
  const sources = { api, readPodSecrets: podSecretsReader(client), address, skippedKinds, now: Date.now() };
  return planMigration(sources, explanation, way).finally(() => api.close());
}
