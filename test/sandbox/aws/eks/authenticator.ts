import type { Reply } from "../../proxy/interception.ts";
import type { SignedRequest } from "../signature.ts";
import { type Cluster, type ClusterAddress, clusterArn } from "./clusters.ts";
import { TOKEN_PREFIX, type TokenContext, verifyEksToken } from "./eks-token.ts";

const PATH = "/authenticate/";

/** The webhook through which an API server asks EKS who holds a token. */
export function createAuthenticator(clusters: Map<string, Cluster>, context: TokenContext) {
  /** Why each EKS token was refused, since its sender sees only a bare 401. */
  const refusals: string[] = [];
  let lastMatch: Cluster | undefined;

  function review(arn: string, token: string) {
    const aliases = [...clusters.values()].filter((cluster) => cluster.aliasOf === arn);
    let reason: string | undefined;
    const all = [clusters.get(arn) ?? [], aliases].flat();
    // A token does not say which cluster it is for. A fleet is visited in order, so the search goes on from the last match.
    const start = Math.max(0, all.indexOf(lastMatch));
    for (const cluster of [...all.slice(start), ...all.slice(0, start)]) {
      const verdict = verifyEksToken(token, cluster.outpostsId ?? cluster.name, context);
      if (!verdict.valid) {
        reason ??= verdict.reason;
        continue;
      }
      const { caller } = verdict;
      const entry = cluster.accessEntries.get(caller.roleArn);
      if (entry) {
        lastMatch = cluster;
        const user = { username: entry.username ?? caller.arn, groups: entry.kubernetesGroups };
        return { authenticated: true, user: { ...user, uid: `aws-iam-authenticator:${caller.account}` } };
      }
      reason = `${caller.roleArn} has no access entry`;
    }
    // The server also asks about each ServiceAccount token that it has refused.
    if (token.startsWith(TOKEN_PREFIX)) refusals.push(reason ?? `${arn} does not exist`);
    return { authenticated: false };
  }

  return {
    refusals,
    urlFor: (cluster: ClusterAddress) => `${context.endpoint}${PATH}${btoa(clusterArn(cluster))}`,
    owns: (request: SignedRequest) => request.url.startsWith(PATH),
    serve({ url, body }: SignedRequest): Reply {
      const { apiVersion, kind, spec } = JSON.parse(String(body));
      const status = review(atob(url.slice(PATH.length).replace(/\?.*/, "")), spec.token);
      const headers = { "content-type": "application/json" };
      return { status: 200, headers, body: JSON.stringify({ apiVersion, kind, status }) };
    },
  };
}
