import * as z from "zod";
import { digest } from "../../../domain/base/digest.ts";
import { type Day, later } from "../../../domain/base/time.ts";
import type { AdmissionRule, Requirement, SecretMatch } from "../../../domain/kubernetes/admission.ts";
import { CHANGES_KEEP_UNTIL, IS_ACCOUNT } from "../../../domain/kubernetes/admission.ts";

const list = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const strings = list(z.string());
const labels = z.record(z.string(), z.string()).nullish();

const selectorSchema = z
  .object({
    matchLabels: labels,
    matchExpressions: list(z.object({ key: z.string(), operator: z.string(), values: strings })),
  })
  .nullish()
  .transform((selector): Requirement[] => [
    ...Object.entries(selector?.matchLabels ?? {}).map(([key, value]) => ({
      key,
      operator: "In",
      values: [value],
    })),
    ...(selector?.matchExpressions ?? []),
  ]);

const rulesSchema = list(
  z.object({
    apiGroups: strings,
    resources: strings,
    operations: strings,
    resourceNames: strings,
    scope: z.string().nullish(),
  }),
);
const selectors = { namespaceSelector: selectorSchema, objectSelector: selectorSchema };
const matchSchema = z.object({ ...selectors, resourceRules: rulesSchema, excludeResourceRules: rulesSchema });
const conditionsSchema = list(z.object({ expression: z.string() }));

export const metadataSchema = z.object({
  name: z.string(),
  namespace: z.string().nullish(),
  uid: z.string(),
  resourceVersion: z.string(),
  generation: z.number().nullish(),
  labels,
  creationTimestamp: z.string(),
  managedFields: list(z.object({ time: z.string().nullish(), subresource: z.string().nullish() })),
});

export const policySchema = z.object({
  metadata: metadataSchema,
  spec: z.looseObject({
    matchConstraints: matchSchema.nullish(),
    matchConditions: conditionsSchema,
    paramKind: z.object({ apiVersion: z.string(), kind: z.string() }).nullish(),
  }),
});
export type AdmissionPolicy = z.infer<typeof policySchema>;

export const bindingSchema = z.object({
  metadata: metadataSchema,
  spec: z.looseObject({
    policyName: z.string(),
    matchResources: matchSchema.nullish(),
    validationActions: z.array(z.string()).nullish(),
    paramRef: z
      .looseObject({ name: z.string().nullish(), namespace: z.string().nullish(), selector: selectorSchema })
      .nullish(),
  }),
});
export type Binding = z.infer<typeof bindingSchema>;

export const configurationSchema = z.object({
  metadata: metadataSchema,
  webhooks: list(
    z.looseObject({
      ...selectors,
      name: z.string(),
      rules: rulesSchema,
      matchConditions: conditionsSchema,
      // The CA bundle is left out, since it is renewed often and decides nothing.
      clientConfig: z.object({ url: z.unknown().optional(), service: z.unknown().optional() }),
    }),
  ),
});

export function changedOn({ creationTimestamp, managedFields }: z.infer<typeof metadataSchema>): Day {
  const writes = managedFields.filter(({ subresource }) => subresource !== "status");
  return writes.reduce((latest, { time }) => later(latest, time ?? null), creationTimestamp).slice(0, 10);
}

/** The names of the Secrets whose updates these rules list. Null stands for all. */
function namesIn(rules: z.infer<typeof rulesSchema>): string[] | null {
  const has = (values: string[], ...wanted: string[]): boolean =>
    values.some((one) => one === "*" || wanted.includes(one));
  const ours = rules.filter(
    ({ apiGroups, resources, operations, scope }) =>
      has(apiGroups, "") &&
      has(operations, "UPDATE") &&
      has(resources, "secrets", "secrets/*", "*/*") &&
      scope !== "Cluster",
  );
  return ours.some(({ resourceNames }) => resourceNames.length === 0)
    ? null
    : ours.flatMap(({ resourceNames }) => resourceNames);
}

/** Null where it matches no update of any Secret. A binding with no resource rules takes those of its policy. */
function secretMatch(match: z.infer<typeof matchSchema>): SecretMatch | null {
  const { namespaceSelector, objectSelector, resourceRules, excludeResourceRules } = match;
  const names = resourceRules.length === 0 ? null : namesIn(resourceRules);
  const exceptNames = namesIn(excludeResourceRules);
  return names?.length === 0 || exceptNames === null
    ? null
    : { namespaceSelector, objectSelector, names, exceptNames };
}

const ACCOUNTS = String.raw`request\.userInfo\.username in \[(?:'system:serviceaccount:[-\w.:]+'(?:, )?)+\]`;
/** The condition that our policy has where an earlier release installed it. */
const ONLY_ACCOUNTS = new RegExp(
  String.raw`^${ACCOUNTS}(?: \|\| \(${ACCOUNTS} && request\.userInfo\.\?uid\.orValue\(''\) == ''\))?$`,
);

/** We cannot run CEL, so an expression that mentions the namespace or labels is taken to depend on them. */
function variesBy(expressions: string): AdmissionRule["variesBy"] {
  return { namespace: /\bnamespace(Object)?\b/.test(expressions), labels: /\blabels\b/.test(expressions) };
}

/**
 * Null where the policy cannot stop a stamp. Our own two are known by what they say and not by their names: one has
 * a condition that only ServiceAccounts meet, and the guard has one that no change of a label meets.
 */
export function policyRule(kind: string, policy: AdmissionPolicy, binding: Binding): AdmissionRule | null {
  const { matchConstraints, matchConditions, paramKind, ...logic } = policy.spec;
  const { matchResources, validationActions } = binding.spec;
  const sparesStamps = ({ expression }: { expression: string }): boolean =>
    [IS_ACCOUNT, CHANGES_KEEP_UNTIL].includes(expression) || ONLY_ACCOUNTS.test(expression);
  if (matchConditions.some(sparesStamps)) return null;
  // A parameter that is missing denies the request, even under a binding that only warns.
  if (validationActions && !validationActions.includes("Deny") && !paramKind) return null;
  const matches = [matchConstraints, matchResources].flatMap((match) => (match ? [secretMatch(match)] : []));
  if (!matches.every((match) => match !== null)) return null;
  // The dry run answers for a policy that does not ask who is writing.
  const expressions = JSON.stringify([matchConditions, logic]);
  return {
    name: `${kind}/${policy.metadata.name}`,
    nameInRefusal: policy.metadata.name,
    digest: digest([kind, policy.metadata.name, policy.spec, binding.spec]),
    changedOn: later(changedOn(policy.metadata), changedOn(binding.metadata)),
    matches,
    variesBy: variesBy(/userInfo|authorizer|dryRun/.test(expressions) ? expressions : ""),
    params: [],
  };
}

export function webhookRules(
  kind: string,
  { metadata, webhooks }: z.infer<typeof configurationSchema>,
): AdmissionRule[] {
  return webhooks.flatMap((webhook) => {
    const match =
      webhook.rules.length > 0 &&
      secretMatch({ ...webhook, resourceRules: webhook.rules, excludeResourceRules: [] });
    if (!match) return [];
    return {
      name: `${kind}/${metadata.name}`,
      nameInRefusal: webhook.name,
      digest: digest([kind, metadata.name, webhook]),
      changedOn: changedOn(metadata),
      matches: [match],
      variesBy: variesBy(JSON.stringify(webhook.matchConditions)),
      params: [],
    };
  });
}
