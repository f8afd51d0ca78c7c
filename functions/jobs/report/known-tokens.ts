import type { ClusterRef } from "../../domain/base/names.ts";
import { failsBlind } from "../../domain/report/blind-spots.ts";
import type { ClusterView } from "../../domain/report/cluster-view.ts";
import type { TokenView } from "../../domain/report/token-view.ts";
import type { Operations } from "../../ports/operations.ts";
import { allPages } from "../base/paging.ts";

/** Beyond this many namespaces, one list of all tokens takes fewer requests. */
const FEW = 20;

export interface KnownTokens {
  clusters: ClusterView[];
  /** In each namespace, those that are gone come last. */
  tokens: (TokenView & { cluster: ClusterRef })[];
  /** Why the records may be incomplete. */
  errors: string[];
}

/** The recorded tokens of at least these namespaces, or of all. `keeper` is what the errors call the state. */
export async function knownTokens(
  reads: Operations<"clusters" | "tokens">,
  { cluster, namespaces }: { cluster: string | undefined; namespaces: string[] | "all" },
  keeper: string,
): Promise<KnownTokens> {
  const clusters = await allPages((paging) => reads.clusters({ cluster, ...paging }));
  const pages: KnownTokens["tokens"][] = [];
  for (const namespace of namespaces === "all" || namespaces.length > FEW ? [undefined] : namespaces)
    for (const state of [undefined, "deleted"] as const)
      pages.push(await allPages((paging) => reads.tokens({ cluster, namespace, state, ...paging })));

  const errors = clusters.flatMap((one) =>
    one.blindSpots
      .filter((spot) => failsBlind(spot) || spot.kind === "partial")
      .slice(0, 1)
      .map(({ message }) => `${keeper}'s records of ${one.name} may be out of date: ${message}`),
  );
  if (clusters.length === 0) errors.push(`${keeper} has scanned no cluster`);
  return { clusters, tokens: pages.flat(), errors };
}
