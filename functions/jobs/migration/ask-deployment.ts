import { uniq } from "es-toolkit";
import { groupBy } from "../../domain/base/collections.ts";
import type { ClusterRef } from "../../domain/base/names.ts";
import { instant } from "../../domain/base/time.ts";
import { honoursInvalidation } from "../../domain/kubernetes/cluster.ts";
import type { Claims } from "../../domain/migration/claims.ts";
import {
  type Answers,
  type Match,
  requestedVerdict,
  secretVerdict,
  verdict,
} from "../../domain/migration/identification.ts";
import type { TokenView } from "../../domain/report/token-view.ts";
import type { Operations } from "../../ports/operations.ts";
import { knownTokens } from "../report/known-tokens.ts";

const ASK_CLUSTERS = "ask the clusters themselves with --all-contexts";

type Row = TokenView & { cluster: ClusterRef };

/** Looks for these tokens in a deployment's records. Only the names of their namespaces are sent. */
export async function askDeployment(
  api: Operations<"clusters" | "tokens">,
  cluster: string | undefined,
  wanted: Claims[],
  now: number,
): Promise<Answers> {
  const namespaces = uniq(wanted.map(({ namespace }) => namespace));
  const { clusters, tokens, errors } = await knownTokens(api, { cluster, namespaces }, "the deployment");
  const rowsOf = groupBy(tokens, ({ namespace, serviceAccount }) => `${namespace}/${serviceAccount}`);
  const namesakes = ({ namespace, serviceAccount }: Claims): Row[] =>
    rowsOf.get(`${namespace}/${serviceAccount}`) ?? [];

  const matchIn = (claims: Claims, { cluster, powers }: Row, rows: Row[]): Match => {
    if (claims.secret === null) return { cluster, powers, ...requestedVerdict(claims, instant(now), false) };
    // The live records were listed first, so a Secret that was created again wins over its deleted self.
    const own = rows.find(({ name }) => name === claims.secret);
    if (!own)
      return { cluster, powers, ...verdict("unknown", `no pass has seen its Secret; ${ASK_CLUSTERS}`) };
    const version = clusters.find(({ id }) => id === cluster.id)?.version ?? "";
    const minor = Number.parseInt(version.slice("v1.".length), 10);
    return { cluster, powers, ...secretVerdict(own, honoursInvalidation({ minor })) };
  };

  return {
    clusters: clusters.map(({ id, name, lastCompleteAt }) => ({
      id: id ?? "",
      name,
      asOf: lastCompleteAt ?? "never",
    })),
    errors,
    matchesOf(claims) {
      const rows = namesakes(claims).filter(
        ({ serviceAccountUid }) => serviceAccountUid === claims.serviceAccountUid,
      );
      return [...groupBy(rows, (row) => row.cluster.id).values()].flatMap((group) =>
        group[0] ? matchIn(claims, group[0], group) : [],
      );
    },
    doubtAbout(claims) {
      if (claims.secret === null)
        return `a deployment knows only the ServiceAccounts that have a token Secret; ${ASK_CLUSTERS}`;
      if (
        namesakes(claims).some(({ name, serviceAccountUid }) => name === claims.secret && !serviceAccountUid)
      )
        return `the deployment has a Secret of that name, but not its ServiceAccount's UID; ${ASK_CLUSTERS}`;
      return errors.length > 0 ? "the deployment has no record of it, but its records are incomplete" : null;
    },
  };
}
