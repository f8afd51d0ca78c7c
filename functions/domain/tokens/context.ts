import type { SecretCallers } from "../audit/secret-callers.ts";
import { ClusterError } from "../base/errors.ts";
import { hourOf } from "../base/time.ts";
import type { Power } from "../kubernetes/rbac.ts";
import {
  type Namespace,
  ownerOf,
  type ServiceAccount,
  type TokenSecret,
} from "../kubernetes/token-secret.ts";
import { ownerIn } from "../policy/namespaces.ts";
import type { Policy } from "../policy/policy.ts";
import type { TokenContext } from "./record.ts";
import { carriedStamps, withStamps } from "./rules/stamps.ts";

/** What was found for one Secret: an object, nothing, or the reason it could not be read. */
export interface Lookups {
  account: ServiceAccount | undefined | ClusterError;
  namespace: Namespace | undefined | ClusterError;
  use: SecretCallers | undefined;
  /** Null where the cluster's RBAC was not read. */
  powers: Power[] | null;
  /** Its last-used label has changed since it was last read. */
  isNewStamp?: boolean;
}

/** `before` supplies what could not be read this time. A token with such a gap is always kept. */
export function contextOf(
  secret: TokenSecret,
  found: Lookups,
  before: TokenContext | undefined,
  policy: Policy,
): TokenContext {
  const failure = [found.account, found.namespace].find((read) => read instanceof ClusterError);
  const named = found.account instanceof ClusterError ? undefined : found.account;
  const { serviceAccountUid } = secret.facts;
  const account = serviceAccountUid === undefined || serviceAccountUid === named?.uid ? named : undefined;
  const namespace = found.namespace instanceof ClusterError ? undefined : found.namespace;
  const isKnown = !(found.account instanceof ClusterError);
  const isOrphan = isKnown && !account;
  const index = account?.secrets.indexOf(secret.name) ?? -1;
  const kind = index >= 0 ? "auto-generated" : "manual";
  const listedAt = isKnown ? index : (before?.listedAt ?? 0);
  const owner = ownerOf(policy.ownerFrom, [secret.labels, account?.labels, namespace?.labels]);

  // Audit events name a Secret without its UID, so those from before its creation were of an earlier Secret.
  const since = found.use ? hourOf(Date.parse(secret.facts.createdAt)) : "";
  const refusedAt = found.use?.stampRefusedAt;
  const refusedOn = refusedAt && refusedAt >= since ? refusedAt.slice(0, 10) : null;
  const context: TokenContext = {
    account: !isKnown ? "unknown" : account ? "present" : "missing",
    kind: isKnown ? kind : (before?.kind ?? kind),
    ...(listedAt > 0 && { listedAt }),
    // What could not be read may hold a label, which would win over the policy.
    owner: owner ?? (failure ? (before?.owner ?? null) : ownerIn(policy, secret.namespace)),
    ...(found.namespace instanceof ClusterError
      ? keepOf({ keepUntil: before?.namespaceKeepUntil ?? null, keepReason: before?.namespaceKeepReason })
      : keepOf(namespace)),
    unread: failure?.message ?? null,
    references: before?.references ?? { status: "not-needed" },
    callers: found.use?.callers.filter((call) => call.lastSeen >= since) ?? [],
    refusedCaller: found.use?.refused.find((call) => call.lastSeen >= since) ?? null,
    powers: isOrphan ? [] : (found.powers ?? before?.powers ?? []),
    ...(!isOrphan && !found.powers && (!before || before.powersUnknown) && { powersUnknown: true }),
  };
  if (!before?.stamps && !refusedOn) return context;
  return withStamps(context, carriedStamps(before?.stamps, refusedOn, found.isNewStamp ?? false));
}

function keepOf(
  namespace: Pick<Namespace, "keepUntil" | "keepReason"> | undefined,
): Pick<TokenContext, "namespaceKeepUntil" | "namespaceKeepReason"> {
  return {
    namespaceKeepUntil: namespace?.keepUntil ?? null,
    ...(namespace?.keepReason && { namespaceKeepReason: namespace.keepReason }),
  };
}
