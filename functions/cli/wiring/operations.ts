import { once } from "es-toolkit";
import { apiClient } from "../../adapters/api/api-client.ts";
import type { TokenName } from "../../domain/base/names.ts";
import { MAX_AGE } from "../../domain/report/blind-spots.ts";
import type { Explanation } from "../../domain/report/token-view.ts";
import { withSession } from "../../jobs/base/session.ts";
import { readEvidence } from "../../jobs/evidence/read-evidence.ts";
import type { CopyStore } from "../../jobs/migration/remember-copies.ts";
import { reads } from "../../jobs/report/queries.ts";
import { tokenControls } from "../../jobs/requests/controls.ts";
import { explainLive } from "../../jobs/requests/explain.ts";
import { pauseControls } from "../../jobs/requests/pause-controls.ts";
import type { Target } from "../../ports/fleet.ts";
import type { Operations, PauseControls, Reads, TokenControls } from "../../ports/operations.ts";
import type { State } from "../../ports/state.ts";
import type { TargetFlags } from "../options.ts";
import { CONTEXTS_USED, progress } from "../terminal.ts";
import { localServices, localUser } from "./local-services.ts";
import { Targets } from "./targets.ts";

/** Gives `work` the operations of the deployment or the table that the flags name. A deployment gives no `state`. */
export function withOperations<T>(
  flags: TargetFlags,
  work: (
    operations: Reads & TokenControls & PauseControls & Operations<"evidence">,
    state: State | null,
  ) => Promise<T>,
  targets = new Targets(flags),
): Promise<T> {
  progress("working");
  if (flags.api !== undefined) return work(apiClient(flags.api), null);
  return localServices(flags)((services) => {
    const by = localUser();
    // A cluster that does not answer must not be waited for again with each of its tokens.
    const reach = once((): Promise<Target> => targets.reach(services.state));
    const explain = async (token: TokenName): Promise<Explanation> =>
      withSession(services, await reach(), by, (session) => explainLive(session, token));
    const controls = {
      ...tokenControls(services, { by, reach, notifier: null }),
      ...pauseControls(services, { by, notifier: null }),
    };
    return work(
      {
        ...reads(services, MAX_AGE.command),
        ...controls,
        explain,
        evidence: (query) => readEvidence(services, query),
      },
      services.state,
    );
  });
}

/** Where `identify` records copies. A cluster is reached through the context that answered for it, if one did. */
export function copyStore(flags: TargetFlags): CopyStore {
  return {
    tokens: (query) => withOperations(flags, ({ tokens }) => tokens(query)),
    record({ id }, request) {
      const context = CONTEXTS_USED.get(id);
      const there = { ...flags, context, cluster: context === undefined ? id : undefined };
      return withOperations(
        there,
        ({ recordCopies }) => recordCopies(request),
        new Targets(there).about([request]),
      );
    },
  };
}
