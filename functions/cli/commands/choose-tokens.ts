import { uniqBy } from "es-toolkit";
import { InputError, messageOf } from "../../domain/base/errors.ts";
import { qualified, type TokenName } from "../../domain/base/names.ts";
import type { Scope } from "../../domain/fleet/scope.ts";
import { allPages } from "../../jobs/base/paging.ts";
import type { Reads } from "../../ports/operations.ts";
import type { Chosen, Failure } from "../../render/token-changes.ts";
import type { TargetFlags } from "../options.ts";
import { withOperations } from "../wiring/operations.ts";
import { Targets } from "../wiring/targets.ts";

export interface Choice {
  chosen: Chosen[];
  failures: Failure[];
}

/** The tokens of these names, or with no name those of the scope. Each has the UID that a request must then name. */
export function chooseTokens(names: TokenName[], flags: TargetFlags & Scope): Promise<Choice> {
  const targets = new Targets(flags).about(names);
  return withOperations(
    flags,
    async (reads, state) =>
      names.length > 0
        ? named(reads, names, flags.cluster)
        : inScope(reads, await targets.storedAs(state), flags),
    targets,
  );
}

async function named({ explain }: Reads, names: TokenName[], cluster: string | undefined): Promise<Choice> {
  const choice: Choice = { chosen: [], failures: [] };
  for (const name of uniqBy(names, qualified)) {
    try {
      const found = await explain({ ...name, cluster });
      if (found.token.goneAt === null) choice.chosen.push({ cluster: found.cluster, token: found.token });
      else choice.failures.push({ cluster: found.cluster, token: name, message: "its Secret is gone" });
    } catch (error) {
      if (error instanceof InputError) throw error;
      choice.failures.push({ cluster: null, token: name, message: messageOf(error) });
    }
  }
  return choice;
}

async function inScope(
  reads: Reads,
  cluster: string | undefined,
  { namespace, owner }: Scope,
): Promise<Choice> {
  const query = { cluster, namespace, owner };
  const [clusters, tokens] = await Promise.all([
    allPages((paging) => reads.clusters({ ...query, ...paging })),
    allPages((paging) => reads.tokens({ ...query, ...paging })),
  ]);
  const message = "its last scan failed, so it may hold tokens that are not listed";
  return {
    chosen: tokens.map(({ cluster, ...token }) => ({ cluster, token })),
    failures: clusters
      .filter(({ status }) => status === "failed")
      .map(({ id, name }) => ({ cluster: { id, name }, token: null, message })),
  };
}
