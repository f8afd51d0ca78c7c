import { RequestError } from "../../domain/base/errors.ts";
import type { TokenName } from "../../domain/base/names.ts";
import { qualified, refOf } from "../../domain/base/names.ts";
import { instant } from "../../domain/base/time.ts";
import { INTENT_LIFE } from "../../domain/base/write-window.ts";
import type { TokenChange } from "../../domain/report/token-view.ts";
import { tokenView } from "../../domain/report/token-view.ts";
import { latestOf } from "../../domain/tokens/comeback.ts";
import type { TokenRecord } from "../../domain/tokens/record.ts";
import { noteStanding } from "../../domain/tokens/standings.ts";
import { decisionInputOf } from "../base/pass.ts";
import type { Session } from "../base/session.ts";
import type { Outbox } from "../history/outbox.ts";
import type { LiveEntry } from "../tokens/entry.ts";
import { isUnsaved, saveEntry } from "../tokens/entry.ts";
import type { LoadedToken } from "./load-token.ts";
import { recordsIn } from "./load-token.ts";

export interface Changed {
  answer: TokenChange;
  outbox: Outbox;
}

type Request = TokenName & { uid?: string | undefined };
/** The entry afterwards, "as-asked" where nothing needed doing, or "changed" to load the token and try again. */
export type Result = LiveEntry | "as-asked" | "changed";

/** Runs an operator's request on the live Secret of a name, if there is one and it is the one that was meant. */
export async function change(
  session: Session,
  loaded: LoadedToken,
  request: Request,
  work: (entry: LiveEntry) => Promise<Result>,
): Promise<Changed | "changed"> {
  const { live } = loaded;
  if (!live) {
    const wasRevoked = latestOf(recordsIn(loaded))?.invalidation?.cause === "revoked";
    const warning = wasRevoked
      ? "; it was revoked, and creating it again would make the leaked token work"
      : "";
    throw new RequestError(
      "not-found",
      `${session.cluster.name} has no token Secret ${qualified(request)}${warning}`,
    );
  }
  if (request.uid !== undefined && request.uid !== live.record.uid) {
    throw new RequestError(
      "conflict",
      `${qualified(request)} was created again: its UID is now ${live.record.uid}`,
    );
  }
  const result = await work(live);
  if (result === "changed") return result;
  const after = result === "as-asked" ? live : result;
  return answer(session, { ...loaded, live: after }, after.record, {
    changed: after !== live,
    manifest: null,
    ...(live.record.invalidation?.cause === "revoked" && { wasRevoked: true }),
  });
}

export function answer(
  session: Session,
  loaded: LoadedToken,
  record: TokenRecord,
  outcome: Pick<TokenChange, "changed" | "manifest" | "relist" | "wasRevoked">,
): Changed {
  const token = tokenView(record, decisionInputOf({ ...session, facts: loaded.facts }), null);
  const cluster = refOf(session.cluster);
  return {
    answer: { cluster, token, ...outcome },
    outbox: { cluster, tokens: recordsIn(loaded), withNotices: false },
  };
}

export async function save(session: Session, entry: LiveEntry, record: TokenRecord): Promise<Result> {
  const saved = await saveEntry(session, {
    ...entry,
    record: noteStanding(record, session.policy, session.now()),
  });
  return isUnsaved(saved) ? "changed" : saved;
}

export function inFlight(record: TokenRecord): RequestError {
  const settledBy = instant(Date.parse(record.intent?.at ?? "") + INTENT_LIFE);
  const message = `a write to ${record.intent?.action} ${qualified(record)} is under way; try again in a moment, or after ${settledBy}`;
  return new RequestError("conflict", message);
}
