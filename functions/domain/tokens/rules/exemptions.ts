import { isEqual } from "es-toolkit";
import type * as z from "zod";
import { digest } from "../../base/digest.ts";
import { qualified } from "../../base/names.ts";
import { asDay, endOf, isDay } from "../../base/time.ts";
import type { Actor } from "../../history/transition.ts";
import { UNKNOWN } from "../../history/transition.ts";
import { KEEP_REASON_ANNOTATION, KEEP_UNTIL_ANNOTATION } from "../../kubernetes/token-secret.ts";
import { exemptEntries } from "../../policy/exempt.ts";
import type { Policy } from "../../policy/policy.ts";
import type { TokenRecord } from "../record.ts";
import { addTransition } from "../record.ts";
import type { justificationSchema } from "../standing-schema.ts";

/** What the history says where a person gave no reason. It justifies nothing. */
export const NO_REASON = "no reason given";

export type Justification = z.infer<typeof justificationSchema>;

export interface Exemption extends Justification {
  /** Such as "the policy". */
  source: string;
  detail: string;
  /** It changes when a person gives the exemption again, with another end or reason. */
  key: string;
  matchesAll?: boolean;
  /** The first instant that it no longer covers. Its date is included. */
  end: number;
}

/** `covers` is the pattern or the namespace, for an exemption that is not on the token itself. */
export function exemptionKey({ from, until, reason }: Omit<Justification, "by">, covers = ""): string {
  return digest([from, until, reason, covers], 10);
}

function exemption(source: string, justification: Justification, covers?: string, note?: string): Exemption {
  const { until, reason } = justification;
  return {
    ...justification,
    source,
    key: exemptionKey(justification, covers),
    detail: [`exempt by ${source}${until ? ` until ${until}` : ""}`, note, reason].filter(Boolean).join(": "),
    reason: reason === NO_REASON ? null : reason,
    end: until ? endOf(until) : Number.POSITIVE_INFINITY,
  };
}

/** The API records its caller's IAM ARN. The command records USER@HOST, and a user's name has no colon. */
export function isApiCaller(by: string | null): boolean {
  return by?.startsWith("arn:") ?? false;
}

function isForever(value: string): boolean {
  return value.toLowerCase() === "forever";
}

type Annotated = NonNullable<TokenRecord["annotated"]>;

/** All that a token's exemptions follow from. A manifest can give this much, with no cluster. */
export interface Exemptible extends Pick<TokenRecord, "namespace" | "name" | "exemption"> {
  secret: Pick<TokenRecord["secret"], "keepUntil" | "keepReason">;
  context: Pick<TokenRecord["context"], "namespaceKeepUntil" | "namespaceKeepReason">;
}

/** The exemptions that the annotations of the Secret and of its Namespace spell out, in force or not. */
export function annotationsOf({ secret, context }: Exemptible): Annotated {
  if (secret.keepUntil === null && context.namespaceKeepUntil === null) return [];
  const found = [
    { on: "Secret", value: secret.keepUntil, reason: secret.keepReason },
    { on: "Namespace", value: context.namespaceKeepUntil, reason: context.namespaceKeepReason },
  ] as const;
  return found.flatMap(({ on, value, reason }) =>
    value === null ? [] : [{ on, until: value.trim(), reason: reason?.trim() || null }],
  );
}

/** Annotations that exempt only because nobody can tell what they mean, or that are meant to and do not. */
export function annotationWarnings(record: Exemptible): string[] {
  const unreadable = annotationsOf(record)
    .filter(({ until }) => !isDay(until) && !isForever(until))
    .map(
      ({ on, until }) =>
        `${on === "Secret" ? qualified(record) : record.namespace}: ${KEEP_UNTIL_ANNOTATION} on the ${on} is ${JSON.stringify(until)}, not a date (2027-06-30) or forever, so it exempts`,
    );
  const hasOnlyReason = record.secret.keepReason !== undefined && record.secret.keepUntil === null;
  return hasOnlyReason
    ? [
        ...unreadable,
        `${qualified(record)}: ${KEEP_REASON_ANNOTATION} exempts nothing without ${KEEP_UNTIL_ANNOTATION}`,
      ]
    : unreadable;
}

export function exemptionsOf(record: Exemptible, policy: Policy, now: number): Exemption[] {
  const granted = record.exemption;
  return [
    ...exemptEntries(policy, record).map(({ namespace, name, until, reason }) => ({
      ...exemption("the policy", { reason, by: null, until, from: "policy" }, `${namespace}/${name}`),
      matchesAll: [namespace, name].every((glob) => /^[*?]+$/.test(glob) && glob.includes("*")),
    })),
    ...annotationsOf(record).map(({ on, until, reason }) => {
      const note = isDay(until)
        ? undefined
        : isForever(until)
          ? "forever"
          : `${JSON.stringify(until)} is not a date`;
      const from = on === "Secret" ? "secret" : "namespace";
      return exemption(
        `${KEEP_UNTIL_ANNOTATION} on the ${on}`,
        { reason, by: null, until: asDay(until), from },
        on === "Namespace" ? record.namespace : undefined,
        note,
      );
    }),
    ...(granted ? [exemption(granted.by, { ...granted, from: "command" })] : []),
  ].filter(({ end }) => now < end);
}

/** Adds to the history each exemption by annotation that has appeared, changed or been removed. */
export function followAnnotations(record: TokenRecord, actor: Actor): TokenRecord {
  const [before = [], annotated] = [record.annotated, annotationsOf(record)];
  if (before.length + annotated.length === 0 || isEqual(before, annotated)) return record;
  const someone = { ...actor, by: UNKNOWN };
  let next: TokenRecord = { ...record, annotated };
  for (const { on, until } of before.filter((old) => !annotated.some(({ on }) => on === old.on)))
    next = addTransition(
      next,
      someone,
      "exemption-lifted",
      `${KEEP_UNTIL_ANNOTATION} was removed from the ${on}`,
      { until, on },
    );
  for (const { on, until, reason } of annotated.filter((one) => !before.some((old) => isEqual(old, one))))
    next = addTransition(
      next,
      someone,
      "exemption",
      `${KEEP_UNTIL_ANNOTATION} on the ${on} is ${until}: ${reason ?? NO_REASON}`,
      { until, on, reason },
    );
  return next;
}
