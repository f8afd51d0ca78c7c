import type { TokenName } from "../../domain/base/names.ts";
import { startPass } from "../base/pass.ts";
import type { Session } from "../base/session.ts";
import type { Outbox } from "../history/outbox.ts";
import { liftLockouts } from "../tokens/lift-lockouts.ts";
import { recordsIn, withLoadedToken } from "./load-token.ts";

/**
 * Looks at a token that the audit log says was tried, or was used after a long time. This can raise an alert or restore the token.
 * It has no path to a notice, an invalidation or a deletion, so audit input cannot cause one.
 */
export function checkToken(
  session: Session,
  token: TokenName,
): Promise<{ outbox: Outbox; errors: string[] }> {
  return withLoadedToken(session, token, async (loaded) => {
    const pass = startPass(session, loaded.facts, { apply: true });
    const [live = loaded.live] = await liftLockouts(pass, loaded.live ? [loaded.live] : []);
    return {
      outbox: { cluster: session.cluster, tokens: recordsIn({ ...loaded, live }), withNotices: false },
      errors: pass.checkpoint.errors,
    };
  });
}
