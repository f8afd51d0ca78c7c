import { sumBy } from "es-toolkit";
import * as z from "zod";
import { objectName, REGION_NAME } from "../base/names.ts";
import { daySchema } from "../base/time.ts";
import { figure } from "../base/wording.ts";
import { severity } from "../events/severity.ts";
import { ROUTE_KEYS, routeProblem } from "./channels.ts";
import {
  clusterPattern,
  eksClusterPattern,
  kindPattern,
  namePattern,
  namespacePattern,
  oneOrMore,
  regionPattern,
  word,
} from "./patterns.ts";
import { reasonPattern } from "./reason-pattern.ts";

const HOURS_IN = new Map([
  ["h", 1],
  ["d", 24],
  ["w", 168],
]);
const MAX_HOURS = 100 * 365 * 24;

/** A period, as a count of `unit` hours. */
export function period(unit: 1 | 24, least: number, orElse = ""): z.ZodType<number> {
  return z.unknown().transform((value, context) => {
    const fail = (message: string): never => {
      context.addIssue({ code: "custom", message });
      return z.NEVER;
    };
    if (value === 0 && least === 0) return 0;
    if (typeof value === "number") return fail(`a period needs a unit: write ${Math.abs(value)}d for days`);
    const [, count, letter = ""] = /^(\d+) ?([hdw])$/.exec(String(value).trim().toLowerCase()) ?? [];
    const hours = Number(count) * (HOURS_IN.get(letter) ?? Number.NaN);
    if (Number.isNaN(hours)) return fail(`expected a period such as 90d, 13w or 2160h${orElse}`);
    if (hours % unit !== 0) return fail(`expected whole days, such as ${Math.ceil(hours / 24)}d`);
    if (hours < least * unit) return fail(`expected at least ${least}${unit === 24 ? "d" : "h"}${orElse}`);
    if (hours > MAX_HOURS) return fail(`expected at most ${MAX_HOURS / 24}d${orElse}`);
    return hours / unit;
  });
}

function periodOrNever(unit: 1 | 24): z.ZodType<number | null> {
  const finite = period(unit, 1, ", or never");
  return z.unknown().transform((value, context) => {
    if (String(value).trim().toLowerCase() === "never") return null;
    const result = finite.safeParse(value);
    for (const { message } of result.error?.issues ?? []) context.addIssue({ code: "custom", message });
    return result.data ?? z.NEVER;
  });
}

/** A mapping that refuses unknown keys. The error lists the known keys, so that the nearest can be suggested. */
function mapping<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? Object.keys(shape).join(", ")
        : `expected a mapping with the keys ${Object.keys(shape).join(", ")}`,
  });
}

/** A key whose entries are all commented out holds null, which is an empty list. */
function list<T>(item: z.ZodType<T>, example: string): z.ZodType<T[]> {
  return z.preprocess((value) => value ?? [], z.array(item, `expected a list, such as ${example}`));
}

const text = z.string("expected text; put it in quotes").trim().min(1, "expected text, found none");
const owner = z
  .string("expected one owner's name; put it in quotes")
  .trim()
  .regex(/^[^*?,\n]{1,100}$/, "expected one owner's name, of 100 characters at most");
const day = z.string("expected a date such as 2027-06-30").pipe(daySchema);
const count = z.preprocess(
  (value) => (typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value),
  z.int("expected a whole number").min(0, "expected 0 or more"),
);
const account = z.preprocess(
  (value) => (typeof value === "number" ? String(value) : value),
  z
    .string("expected an account id")
    .regex(/^\d{12}$/, 'expected 12 digits in quotes, such as "011122223333"'),
);
const region = text.regex(REGION_NAME, "expected a region such as eu-west-1");
const tags = z.record(z.string(), z.string("expected text; put it in quotes"), "expected { key: value }");

interface Exempt {
  namespace?: string;
  name?: string;
  until?: string | undefined;
  reason?: string | undefined;
}

const exemption = mapping({
  namespace: oneOrMore(namespacePattern).optional(),
  name: oneOrMore(namePattern).optional(),
  until: day.optional(),
  reason: text.optional(),
}).refine((entry) => entry.namespace ?? entry.name, 'needs a namespace or a name; "*" matches all');

/** When each exemption was first seen must fit in one item of the table. */
const MAX_EXEMPTIONS = 20_000;

/** An entry with lists stands for one entry for each namespace and name. */
const exemptions = list(exemption, '[{ namespace: "team-*" }]').transform((entries, context): Exempt[] => {
  const all = entries.map(({ namespace = ["*"], name = ["*"], ...rest }) => ({ namespace, name, rest }));
  const pairs = sumBy(all, ({ namespace, name }) => namespace.length * name.length);
  if (pairs <= MAX_EXEMPTIONS)
    return all.flatMap(({ namespace, name, rest }) =>
      namespace.flatMap((one) => name.map((other) => ({ ...rest, namespace: one, name: other }))),
    );
  const message = `these entries come to ${figure(pairs)} pairs of a namespace and a name, and the limit is ${figure(MAX_EXEMPTIONS)}; use patterns`;
  context.addIssue({ code: "custom", message });
  return z.NEVER;
});

const settings = {
  mode: word(["report", "enforce"]).optional(),
  unusedFor: period(24, 1).optional(),
  noticeFor: period(24, 0).optional(),
  deleteAfter: periodOrNever(24).optional(),
  justifyFor: period(24, 1).optional(),
  justify: mapping({
    reasonPattern: reasonPattern.optional(),
    reviewFrom: word([...severity.options, "never"]).optional(),
  }).nullish(),
  kinds: list(word(["auto-generated", "manual"]), "[auto-generated, manual]").optional(),
  budget: mapping({
    invalidationsPerDay: count.optional(),
    deletionsPerDay: count.optional(),
    evictionsPerDay: count.optional(),
  }).nullish(),
  onLockout: word(["alert", "restore"]).optional(),
  exempt: exemptions.optional(),
  references: mapping({ skip: list(kindPattern, '["*.example.com"]').optional() }).nullish(),
  admission: mapping({
    checked: list(text, "[ValidatingAdmissionPolicy/require-team]").optional(),
  }).nullish(),
  ownerFrom: list(text, "[team]").optional(),
  owners: z.record(namespacePattern, owner, 'expected namespace patterns: { "kube-*": platform }').nullish(),
  impersonate: z
    .record(namespacePattern, objectName, 'expected namespace patterns: { "team-*": janitor }')
    .nullish(),
  audit: word(["auto", "push", "off"]).optional(),
  stale: mapping({
    maxTokenAge: period(1, 2).optional(),
    evictBefore: periodOrNever(1).optional(),
  }).nullish(),
};

const unit = text.regex(
  /^(ou-[a-z0-9]{4,32}-[a-z0-9]{8,32}|r-[a-z0-9]{4,32})$/,
  "expected a unit's id, such as ou-abcd-11111111",
);

const FLEET_ENTRY_KINDS = ["account", "organization", "units", "exclude"] as const;

const fleetEntry = mapping({
  account: account.optional(),
  organization: z.literal(true, "expected true; for a part of the organisation, use units").optional(),
  units: list(unit, "[ou-abcd-11111111]").optional(),
  listedBy: account.optional(),
  regions: list(region, "[eu-west-1]").optional(),
  tags: tags.optional(),
  exclude: mapping({
    accounts: list(account, '["111122223333"]').optional(),
    clusters: list(eksClusterPattern, '["lab-*"]').optional(),
  }).optional(),
}).superRefine((entry, context) => {
  const refuse = (message: string): void => context.addIssue({ code: "custom", message });
  const kinds = FLEET_ENTRY_KINDS.filter((key) => entry[key] !== undefined);
  if (kinds.length === 0) refuse(`an entry needs one of ${FLEET_ENTRY_KINDS.join(", ")}`);
  else if (entry.exclude && Object.keys(entry).length > 1)
    refuse("exclude applies to the whole fleet, so give it an entry of its own, with no other key");
  else if (kinds.length > 1) refuse(`an entry cannot have both ${kinds.join(" and ")}; write one for each`);
  else if (entry.account && entry.listedBy) refuse("listedBy goes with organization or units, not account");
  else if (entry.units?.length === 0) refuse("an empty list of units matches nothing");
});

const NAMESPACE_KEYS = ["mode", "unusedFor", "noticeFor", "deleteAfter", "kinds"];

const override = mapping({
  match: mapping({
    cluster: oneOrMore(clusterPattern).optional(),
    namespace: oneOrMore(namespacePattern).optional(),
    account: account.optional(),
    region: oneOrMore(regionPattern).optional(),
    tags: tags.optional(),
  }),
  ...settings,
}).superRefine(({ match, ...rest }, context) => {
  const message = `with match.namespace, an override can set only ${NAMESPACE_KEYS.join(", ")}; move this key to another`;
  for (const key of Object.keys(rest))
    if (match.namespace && !NAMESPACE_KEYS.includes(key))
      context.addIssue({ code: "custom", path: [key], message });
});

const route = mapping(ROUTE_KEYS).superRefine((entry, context) => {
  const message = routeProblem(entry);
  if (message) context.addIssue({ code: "custom", message });
});

/** The policy file as people write it. */
export const policyFileSchema = mapping({
  ...settings,
  fleet: list(fleetEntry, '[{ account: "111122223333", regions: [eu-west-1] }]').optional(),
  notify: list(route, '[{ slack: "env:SLACK_URL" }]').optional(),
  campaign: mapping({ justifyBy: day, remindEvery: period(24, 1).optional() }).nullish(),
  overrides: list(override, '[{ match: { cluster: "prod-*" }, mode: report }]').optional(),
});

export type PolicyFile = z.infer<typeof policyFileSchema>;
export type Override = z.infer<typeof override>;
export type Settings = Omit<Override, "match">;
export type FleetEntry = z.infer<typeof fleetEntry>;
