import { describeCall } from "../audit/secret-callers.ts";
import { dayOf, earlier } from "../base/time.ts";
import type { Actor } from "../history/transition.ts";
import { CLIENT, UNKNOWN } from "../history/transition.ts";
import { honoursInvalidation } from "../kubernetes/cluster.ts";
import { labelDay, saysRevoked, type TokenSecret } from "../kubernetes/token-secret.ts";
import { policyIn } from "../policy/namespaces.ts";
import type { Policy } from "../policy/policy.ts";
import type { TokenRecord } from "./record.ts";
import { addTransition } from "./record.ts";
import { describeRefusal, isLockedOut, lastAcceptedUse, unusedAt } from "./rules/activity.ts";
import type { DecisionInput } from "./rules/keep-rules.ts";
import { lastRefusal, lastUsedDay } from "./rules/last-used.ts";
import { restored, revoked } from "./transitions.ts";

/** Follows what was done to the invalid-since label by anyone but this state. `before` is the record as last seen. */
export function followLabel(
  record: TokenRecord,
  before: TokenRecord,
  { facts, policy, live }: Pick<DecisionInput, "facts" | "policy"> & { live: TokenSecret },
  actor: Actor,
): TokenRecord {
  const {
    invalidation,
    secret: { invalidSince: label },
  } = record;
  const someone = { ...actor, by: UNKNOWN };
  if (label === null) return invalidation ? restored(record, someone, "its label was removed") : record;
  // A label that the server ignores locks nobody out, and its invalid period begins with the upgrade.
  if (!honoursInvalidation(facts)) return record;

  const today = dayOf(actor.now);
  const dated = labelDay(label) ?? today;
  const used = lastUsedDay(record);
  // A date in the future does not say when the label was set, so any recent use that is new to us may have been refused.
  const isNewUse = before.version === 0 || used !== lastUsedDay(before);
  const isRecent = used !== null && isNewUse && actor.now < unusedAt(record, policy);
  const since = dated <= today ? dated : earlier(isRecent ? used : today, today);

  if (saysRevoked(label) && invalidation?.cause !== "revoked") {
    const noted = revoked(record, someone, "its label says that it was revoked");
    // A use on the day of the revocation probably came before it.
    const alertedFor = used !== null && used <= since ? used : null;
    return { ...noted, invalidation: { cause: "revoked", since, waitFrom: today, alertedFor } };
  }
  if (invalidation) {
    const isAhead = invalidation.since > today && dated > today;
    return isAhead
      ? { ...record, invalidation: { ...invalidation, since, label: invalidation.since } }
      : record;
  }

  // If we have seen this Secret without the label, an old date on it is no proof of a long wait.
  const waitFrom = record.version === 0 ? earlier(dated, today) : today;
  const adopted = {
    cause: "adopted",
    since,
    waitFrom,
    alertedFor: null,
    ...(used === dated && { uncertainDay: used }),
  } as const;
  return addTransition(
    { ...record, invalidation: adopted },
    someone,
    "adoption",
    // The server records no field manager for a Secret that has had none from the start.
    live.isLabelledByReaper
      ? "invalidated by token-reaper, in a run with another state"
      : "invalidated outside this state, by another run of token-reaper, Kubernetes' cleaner or a person",
  );
}

/** The server stamps a Secret once a day, so there is one alert for each day with a refused use. */
export function alertOnRefusal(
  record: TokenRecord,
  before: TokenRecord,
  policy: Policy,
  actor: Actor,
): TokenRecord {
  const { invalidation } = record;
  const triedOn = lastRefusal(record);
  // Any date but the one that we alerted on counts, so that a label dated in the future cannot silence earlier tries.
  if (invalidation === null || triedOn === null || triedOn === invalidation.alertedFor) return record;
  const isRevoked = invalidation.cause === "revoked";
  if (!isRevoked && !isLockedOut(record, policy, actor.now)) return record;

  const call = record.context.refusedCaller;
  const probableCaller = call?.lastSeen.startsWith(triedOn) ? describeCall(call) : null;
  const isRestoring =
    policyIn(policy, record.namespace).mode === "enforce" &&
    policy.onLockout === "restore" &&
    isOursToLift(record);
  const accepted = lastAcceptedUse(before);
  const evidence = {
    cause: invalidation.cause,
    triedOn,
    probableCaller,
    restoring: isRestoring ? "automatically" : null,
    lastAccepted: accepted === triedOn ? null : accepted,
    ...(triedOn === invalidation.uncertainDay && { uncertain: "the use may have come before the label" }),
  };
  const alerted = { ...record, invalidation: { ...invalidation, alertedFor: triedOn } };
  return addTransition(
    alerted,
    { ...actor, by: CLIENT },
    isRevoked ? "revoked-token-tried" : "lockout",
    describeRefusal(record),
    evidence,
  );
}

/** We lift only our own label, as we wrote it, and only where we invalidated for disuse. */
export function isOursToLift({ invalidation, secret }: TokenRecord): boolean {
  return (
    invalidation?.cause === "disuse" && secret.invalidSince === (invalidation.label ?? invalidation.since)
  );
}

/** Whether we invalidated the token for disuse. An open intent may stand for an invalidation that has landed. */
export function mayBeOursToRestore({ goneAt, invalidation, intent }: TokenRecord): boolean {
  return goneAt === null && (invalidation?.cause === "disuse" || intent?.action === "invalidate");
}
