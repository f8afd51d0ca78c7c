import { matchesGlob } from "../base/glob.ts";
import { asDay, endOf } from "../base/time.ts";
import type { Power } from "../kubernetes/rbac.ts";
import { KEEP_REASON_ANNOTATION, KEEP_UNTIL_ANNOTATION } from "../kubernetes/token-secret.ts";
import { exemptEntries } from "../policy/exempt.ts";
import type { Policy } from "../policy/policy.ts";
import { faultOf } from "../tokens/justification.ts";
import { type Exemptible, type Exemption, exemptionsOf } from "../tokens/rules/exemptions.ts";
import { type Declaration, isOpen, type Keep, OPEN } from "./declaration.ts";
import type { Policies } from "./policies.ts";

/** `open`: the files do not settle whether it is a token Secret, or whether it is justified. */
export interface Verdict {
  verdict: "justified" | "unjustified" | "open";
  detail: string;
}

/** What is known of a declared token from outside its own lines. */
export interface Surroundings {
  namespace: Keep | null;
  /** Null where no scan has read them. */
  powers: Power[] | null;
  /** From `token-reaper exempt`. */
  exemption: Exemptible["exemption"];
}

export function verdictOn(
  declaration: Declaration,
  around: Surroundings,
  { base, overridden }: Policies,
  now: number,
): Verdict {
  const first = verdictUnder(base, declaration, around, now);
  for (const { match, policy } of overridden) {
    const other = verdictUnder(policy, declaration, around, now);
    if ((other.verdict === "justified") === (first.verdict === "justified")) continue;
    const [how, failed] = first.verdict === "justified" ? ["except", other] : ["only", first];
    return open(
      `${failed.detail} It is justified ${how} where the override for ${match} holds; name the cluster with --cluster.`,
    );
  }
  if (first.verdict === "justified" || declaration.doubt === null) return first;
  return open(`${declaration.doubt} ${first.detail}`);
}

function open(detail: string): Verdict {
  return { verdict: "open", detail };
}

function verdictUnder(policy: Policy, declaration: Declaration, around: Surroundings, now: number): Verdict {
  const { namespace, name, keepUntil, keepReason } = declaration;
  const isTemplated = isOpen(keepUntil) || isOpen(keepReason);
  const isDated = keepUntil !== null && !isTemplated;
  const token: Exemptible = {
    // Only a pattern for every namespace matches one that is open.
    namespace: namespace ?? OPEN,
    name,
    exemption: around.exemption,
    secret: { keepUntil: isDated ? keepUntil : null, keepReason: keepReason ?? undefined },
    context: {
      namespaceKeepUntil: around.namespace?.keepUntil ?? null,
      namespaceKeepReason: around.namespace?.keepReason ?? undefined,
    },
  };
  const faultWith = (exemption: Exemption, powers: Power[] | null): string | null =>
    faultOf(exemption, { context: powers ? { powers } : { powers: [], powersUnknown: true } }, policy, now);
  const exemptions = exemptionsOf(token, policy, now);
  const good = exemptions.filter((one) => faultWith(one, around.powers) === null);
  const best = good.find(({ from }) => from === "secret") ?? good[0];
  if (best) {
    const isGuarded = !keepUntil?.trim() || !keepReason?.trim();
    const isBroad =
      best.from === "namespace" ||
      (best.from === "policy" &&
        !exemptEntries(policy, token).some((one) => one.namespace === namespace && one.name === name));
    const sentences = [
      `It is justified by ${best.source} until ${best.until}.`,
      isGuarded && "The guard asks for both annotations on the Secret itself.",
      isBroad && "A scan will not count that if the token is created after the exemption was given.",
      faultWith(best, around.powers ?? ["cluster-admin"]) &&
        "If it turns out to be cluster-admin, the policy will ask for a review.",
    ];
    return { verdict: "justified", detail: sentences.filter(Boolean).join(" ") };
  }

  if (around.powers === null && exemptions.some((one) => faultWith(one, []) === null))
    return open(
      "The policy asks for a review of powerful tokens, and a manifest does not show a token's powers, so an annotation is not enough. Exempt it in the policy, or give --state, --table or --api if a scan has seen it.",
    );
  const day = asDay(keepUntil?.trim() ?? null);
  if (day && endOf(day) <= now) return unjustified(`Its ${KEEP_UNTIL_ANNOTATION}, ${day}, has passed.`);
  if (isTemplated)
    return open("Its annotations come from a template or an expression, so they may not justify it.");
  const shown = exemptions.find(({ reason }) => reason !== null) ?? exemptions[0];
  if (shown) return unjustified(`Its exemption by ${shown.source} ${faultWith(shown, around.powers)}.`);
  const elsewhere =
    (namespace === null || isOpen(namespace)) &&
    policy.exempt.find((one) => one.name !== "*" && one.namespace !== "*" && matchesGlob(one.name, name));
  if (elsewhere)
    return open(
      `The file does not settle its namespace, and the policy exempts this name only in ${elsewhere.namespace}; give --namespace.`,
    );
  return unjustified(
    keepReason
      ? `${KEEP_REASON_ANNOTATION} justifies nothing without ${KEEP_UNTIL_ANNOTATION}.`
      : "Nobody has given a reason to keep it.",
  );
}

function unjustified(detail: string): Verdict {
  return { verdict: "unjustified", detail };
}
