/**
 * `urgent` gets a message of its own, and is counted even if nobody accepts that. `high` and `routine` go into a
 * digest. Among alerts, `urgent` and `high` come first. `none` is only in the history.
 */
type Urgency = "urgent" | "high" | "routine" | "none";

interface EventKind {
  urgency: Urgency;
  /** The keys that it adds to the evidence that every event about a token, or about a workload, has. */
  evidence: readonly string[];
  /** For an event that is about no token. That of any other follows from the token's worst power. */
  severity?: "low" | "medium" | "high";
  /** It gives someone access, or shows that someone has it, which makes it more severe. */
  isWarning?: true;
  /** Its heading in a digest. */
  heading?: string;
  /** For news of a whole cluster, what the subject of its digest says of that cluster. */
  outcome?: string;
  /** The words that come before `why`, where that alone would not say what happened. */
  summary?: string;
  /** Its label among the page's alerts, if not its type. */
  badge?: string;
  /** Its wording says who did it. */
  namesActor?: true;
  /** The CloudWatch metric that counts it. */
  metric?: string;
}

const REFUSAL = ["cause", "triedOn", "probableCaller", "restoring", "lastAccepted", "uncertain"] as const;
const STALE = ["advice", "evictFrom"] as const;

/** Every kind of event, in the order in which alerts and digests list them. */
const EVENT_KINDS = {
  "revocation-lifted": {
    urgency: "urgent",
    isWarning: true,
    evidence: ["cause"],
    summary: "a revoked token works again",
    badge: "Works again",
    namesActor: true,
  },
  "revoked-token-tried": {
    urgency: "urgent",
    isWarning: true,
    evidence: REFUSAL,
    summary: "a revoked token was tried",
    badge: "Tried",
    metric: "RevokedTokenTries",
  },
  awakening: {
    urgency: "urgent",
    isWarning: true,
    evidence: ["idleSince", "idleDays", "usedOn", "caller"],
    badge: "Used again",
  },
  "re-creation": {
    urgency: "high",
    isWarning: true,
    evidence: ["previousUid", "was"],
    heading: "Created again",
    summary: "a token was re-created",
    badge: "Re-created",
  },
  lockout: { urgency: "urgent", evidence: REFUSAL, badge: "Got 401", metric: "Lockouts" },
  exposure: {
    urgency: "high",
    isWarning: true,
    evidence: ["place", "placeNamespace"],
    heading: "Values found outside their Secrets",
    badge: "Exposed",
  },
  escalation: {
    urgency: "high",
    isWarning: true,
    evidence: ["binding", "role", "was", "tokens"],
    heading: "Gained a worse power",
    badge: "More power",
  },
  creation: {
    urgency: "high",
    isWarning: true,
    evidence: ["fieldManager"],
    heading: "New token Secrets",
    badge: "New",
  },
  "cleaner-warning": {
    urgency: "high",
    evidence: ["action", "on"],
    heading: "Needed, and about to be retired by Kubernetes itself",
    badge: "At risk",
  },
  departure: {
    urgency: "high",
    severity: "high",
    evidence: ["invalidated"],
    heading: "Out of the fleet",
    outcome: "is out of the fleet",
    badge: "Left",
  },
  pause: {
    urgency: "routine",
    severity: "high",
    evidence: [],
    heading: "Paused",
    outcome: "is paused",
    summary: "paused",
    namesActor: true,
  },
  "pause-reminder": {
    urgency: "routine",
    severity: "high",
    evidence: ["pausedSince"],
    heading: "Still paused",
    outcome: "is still paused",
  },
  resume: {
    urgency: "routine",
    severity: "high",
    evidence: ["pausedSince"],
    heading: "Resumed",
    outcome: "is resumed",
    summary: "resumed",
    namesActor: true,
  },
  blind: {
    urgency: "routine",
    severity: "high",
    evidence: [],
    heading: "The cluster cannot be read",
    outcome: "is blind",
  },
  summary: {
    urgency: "routine",
    evidence: ["power", "tokens", "critical", "high", "unjustified", "unused", "exposed"],
    heading: "What the first pass found",
    outcome: "is now watched",
    badge: "First pass",
  },
  "stale-expired": {
    urgency: "routine",
    severity: "medium",
    evidence: STALE,
    heading: "Stale tokens that have expired",
  },
  "stale-reminder": {
    urgency: "routine",
    severity: "medium",
    evidence: STALE,
    heading: "Stale tokens near their deadline",
  },
  "stale-finding": {
    urgency: "routine",
    severity: "low",
    evidence: STALE,
    heading: "Workloads that send a stale token",
  },
  notice: {
    urgency: "routine",
    evidence: ["invalidateOn", "deleteOn", "skippedKinds", "managedBy"],
    heading: "Notice: these tokens will be retired",
    metric: "Notices",
  },
  "exemption-ending": {
    urgency: "routine",
    evidence: ["until", "from"],
    heading: "Exemptions that end soon",
  },
  "retirement-delayed": {
    urgency: "routine",
    evidence: ["usedOn", "callers"],
    heading: "Marked for retirement, and still in use",
  },
  invalidation: {
    urgency: "routine",
    evidence: ["deleteOn", "cause"],
    heading: "Invalidated",
    metric: "Invalidations",
  },
  adoption: { urgency: "routine", evidence: [], heading: "Invalidated by someone else" },
  revocation: { urgency: "routine", evidence: [], heading: "Revoked", namesActor: true },
  deletion: { urgency: "routine", evidence: [], heading: "Deleted", metric: "Deletions" },
  eviction: {
    urgency: "routine",
    severity: "medium",
    evidence: ["pod"],
    heading: "Evicted",
    metric: "Evictions",
  },
  restore: {
    urgency: "routine",
    evidence: ["cause"],
    heading: "Restored",
    namesActor: true,
    metric: "Restores",
  },
  "stale-resolved": { urgency: "routine", severity: "low", evidence: [], heading: "No longer stale" },
  exemption: {
    urgency: "routine",
    evidence: ["until", "on", "reason"],
    heading: "Exempted",
    summary: "exempted",
    namesActor: true,
  },
  "exemption-lifted": {
    urgency: "routine",
    evidence: ["until", "on", "ranOut"],
    heading: "No longer exempt",
    namesActor: true,
  },
  "campaign-reminder": {
    urgency: "urgent",
    evidence: ["power", "justifyBy", "unjustified", "toRemove", "blind"],
  },
  "campaign-progress": {
    urgency: "urgent",
    evidence: ["power", "justifyBy", "unjustified", "toRemove", "blind"],
  },
  "notice-voided": { urgency: "none", evidence: [] },
  retirement: { urgency: "none", evidence: ["quietFor", "ignoredReferences"] },
  "retirement-lifted": { urgency: "none", evidence: [] },
  gone: { urgency: "none", evidence: [] },
  "blind-ended": { urgency: "none", severity: "low", evidence: ["blindSince"] },
  closed: { urgency: "none", severity: "low", evidence: ["blindSince"] },
  policy: { urgency: "none", severity: "low", evidence: ["settings", "namespaces"] },
  unseen: { urgency: "none", severity: "low", evidence: ["since"] },
} as const satisfies Record<string, EventKind>;

export type EventType = keyof typeof EVENT_KINDS;
export type EvidenceOf<Type extends EventType> = {
  [Key in (typeof EVENT_KINDS)[Type]["evidence"][number]]?: string | null;
};

export const EVENT_TYPES = Object.keys(EVENT_KINDS).filter((type): type is EventType => type in EVENT_KINDS);

export function kindOf({ type }: { type: EventType }): EventKind {
  return EVENT_KINDS[type];
}

export function isUrgent(event: { type: EventType }): boolean {
  return kindOf(event).urgency === "urgent";
}

export function callsForAction(event: { type: EventType }): boolean {
  return ["urgent", "high"].includes(kindOf(event).urgency);
}
