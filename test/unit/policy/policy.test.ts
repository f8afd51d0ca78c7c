import { expect, test } from "vitest";
import { clusterAt } from "../../../functions/domain/kubernetes/eks-address.ts";
import { mergePolicy, tenantFor } from "../../../functions/domain/policy/merge.ts";
import { policyFor } from "../../../functions/domain/policy/overrides.ts";
import { parsePolicy } from "../../../functions/domain/policy/parse.ts";
import { DEFAULTS } from "../../../functions/domain/policy/policy.ts";

const read = (text: string) => mergePolicy(parsePolicy(text, "p.yml"));
const prod = {
  ...clusterAt({ partition: "aws", account: "111122223333", region: "eu-west-1", name: "prod-eu" }),
  tags: { env: "prod" },
};

test.each(["", "# nothing yet\n", "---\n", "exempt:\nbudget:\nstale:\nimpersonate:\nfleet:\noverrides:\n"])(
  "%j gives the defaults",
  (text) => {
    expect(read(text)).toEqual({ ...DEFAULTS, hash: read("").hash });
  },
);

test.each([
  ["unusedFor: 13w", { unusedForDays: 91 }],
  ["unusedFor: 2160h", { unusedForDays: 90 }],
  ['unusedFor: " 90 D"', { unusedForDays: 90 }],
  ['budget: { deletionsPerDay: "5" }', { budget: { deletionsPerDay: 5 } }],
  ["noticeFor: 0", { noticeForDays: 0 }],
  ["deleteAfter: Never", { deleteAfterDays: null }],
  ["audit: off", { audit: "off" }],
  ["kinds: [Manual]", { kinds: ["manual"] }],
  ["stale: { maxTokenAge: 24h, evictBefore: 6h }", { maxTokenAgeHours: 24, evictBeforeHours: 6 }],
  [
    "exempt: [{ namespace: dr, until: 2027-06-30 }]",
    { exempt: [{ namespace: "dr", name: "*", until: "2027-06-30", reason: null }] },
  ],
  ['{"mode": "enforce"}', { mode: "enforce" }],
])("%s is read", (text, expected) => {
  expect(read(text)).toMatchObject(expected);
});

test.each([
  ["mode: enforced", 'line 1: mode: expected report or enforce (found "enforced")'],
  ["mode:", "line 1: mode: expected report or enforce"],
  ["\nunused_for: 5d", 'line 2: unknown key "unused_for"; did you mean unusedFor?'],
  ["colour: red", 'unknown key "colour"; the keys here are mode, unusedFor'],
  [
    "budget:\n  deletionsPerDay: 1\n  invalidationPerDay: 1",
    'line 3: unknown key "invalidationPerDay"; did you mean invalidationsPerDay?',
  ],
  ["unusedFor: 90", "a period needs a unit: write 90d"],
  ["unusedFor: 3m", "expected a period such as 90d, 13w or 2160h"],
  ["unusedFor: 1.5d", "expected a period such as"],
  ["unusedFor: 36h", "expected whole days, such as 2d"],
  ["unusedFor: 0d", "expected at least 1d"],
  ["unusedFor: 99999999999d", "expected at most"],
  ["deleteAfter: 0d", "expected at least 1d, or never"],
  ["mode: report\nunusedFor: 7d", "line 2: noticeFor (7d) must be less than unusedFor (7d)"],
  ["stale: { evictBefore: 90d }", "evictBefore (90d) must be less than maxTokenAge (90d)"],
  ["overrides:\n  - match: { cluster: a }\n    noticeFor: 200d", "line 3: noticeFor (200d) must be less"],
  ["overrides:\n  - mode: report", "line 2: overrides.match: expected a mapping"],
  ["kinds: manual", "expected a list, such as [auto-generated, manual]"],
  ["budget: { deletionsPerDay: -1 }", "expected 0 or more"],
  ["exempt:\n  - namespace: a\n    until: 2027-02-30", "line 3: exempt.until: expected a date"],
  ["exempt: [{ reason: why }]", "needs a namespace or a name"],
  ["exempt: [{ name: ci/deployer }]", "expected one name or pattern"],
  ["exempt: [{ namespace: Team-A }]", "lower-case"],
  ["exempt:\n  - namespace: *", "quotes"],
  ["exempt:\n  - name: *-token", "quotes"],
  ["impersonate: { Team: janitor }", "impersonate.Team: expected namespace patterns"],
  ["fleet: [{ account: 011122223333 }]", "expected 12 digits in quotes"],
  ['fleet: [{ account: "111122223333", regions: [Ireland] }]', "expected a region such as eu-west-1"],
  ["fleet: [{ regions: [eu-west-1] }]", "needs one of account, organization, units, exclude"],
  ["fleet: [{ organisation: true }]", "did you mean organization?"],
  ["fleet: [{ organization: o-abcdefghij }]", "fleet.organization: expected true"],
  ["fleet: [{ organization: false }]", "fleet.organization: expected true"],
  ["fleet: [{ organization: true, units: [ou-abcd-11111111] }]", "both organization and units"],
  ["fleet: [{ units: [Production] }]", "expected a unit's id"],
  ["fleet: [{ units: ou-abcd-11111111 }]", "expected a list"],
  ["fleet:\n  - units:", "an empty list of units"],
  ['fleet: [{ account: "111122223333", listedBy: "111122223333" }]', "listedBy goes with"],
  ["fleet: [{ organization: true, exclude: { clusters: [lab] } }]", "an entry of its own"],
  ["fleet: [{ exclude: { clusters: [lab] }, regions: [eu-west-1] }]", "an entry of its own"],
  ["fleet: [{ exclude: { cluster: [lab] } }]", "did you mean clusters?"],
  ["fleet: [{ exclude: { accounts: [011122223333] } }]", "expected 12 digits in quotes"],
  ["fleet: [{ exclude: { clusters: [lab dev] } }]", "expected an EKS cluster's name or ARN"],
  ['fleet: [{ exclude: { clusters: ["arn:aws:eks:eu-west-1:111122223333:lab"] } }]', "name or ARN"],
  ["mode: report\nmode: enforce", "line 2: this key appears twice"],
  ["mode: report\n---\nmode: enforce", "one YAML document"],
  ["budget:\n\tdeletionsPerDay: 1", "line 2: not valid YAML"],
  ["- mode: report", "expected a mapping"],
])("%j is refused with its line and the fix", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("every mistake is reported at once", () => {
  expect(() => read("mode: x\naudit: y")).toThrow(/^p.yml, line 1: .*\np.yml, line 2: .*$/);
});

test("matching overrides merge in order, key by key, and exemptions add up", () => {
  const file = parsePolicy(
    `mode: enforce
budget: { deletionsPerDay: 5 }
exempt: [{ namespace: a }]
overrides:
  - { match: { cluster: "prod-*" }, mode: report, budget: { invalidationsPerDay: 1 }, exempt: [{ namespace: b }] }
  - { match: { account: 111122223333, region: "eu-*", tags: { env: prod } }, mode: enforce, deleteAfter: never }
  - { match: { cluster: "prod-*", tags: { env: dev } }, unusedFor: 10d }
  - { match: { account: "444455556666" }, unusedFor: 10d }
  - { match: { cluster: prod }, unusedFor: 10d }`,
    "p.yml",
  );
  expect(policyFor(file, prod)).toMatchObject({
    mode: "enforce",
    unusedForDays: 100,
    deleteAfterDays: null,
    budget: { invalidationsPerDay: 1, deletionsPerDay: 5, evictionsPerDay: 10 },
    exempt: [{ namespace: "a" }, { namespace: "b" }],
  });
});

test("a context named by its ARN matches on the cluster's name", () => {
  const file = parsePolicy(
    'mode: enforce\noverrides: [{ match: { cluster: "prod-*" }, mode: report }]',
    "p.yml",
  );
  expect(policyFor(file, { ...prod, name: prod.id }).mode).toBe("report");
});

test("overrides that contradict only together stop that cluster", () => {
  const file = parsePolicy(
    "overrides: [{ match: {}, unusedFor: 20d }, { match: {}, noticeFor: 30d }]",
    "p.yml",
  );
  expect(() => policyFor(file, prod)).toThrow("with the overrides for prod-eu, noticeFor (30d) must be less");
});

test("the hash follows the meaning, not the spelling", () => {
  expect(read("unusedFor: 13W # a quarter").hash).toBe(read("unusedFor: 91d").hash);
  expect(read("unusedFor: 92d").hash).not.toBe(read("unusedFor: 91d").hash);
});

test("a namespace's own entry names its tenant before the longest pattern does", () => {
  const tenants = { "*": "any", "team-*": "team", "team-a*": "longer", "team-a": "own" };
  expect(["team-a", "team-ab", "team-b", "x"].map((namespace) => tenantFor(tenants, namespace))).toEqual([
    "own",
    "longer",
    "team",
    "any",
  ]);
  expect(tenantFor({ "team-*": "team" }, "my-team-a")).toBeNull();
});

test("an exemption whose lists come to a million pairs is refused at the stated limit", () => {
  const names = JSON.stringify(Array.from({ length: 1000 }, (_, i) => `n${i}`));
  expect(() => parsePolicy(`exempt: [{ namespace: ${names}, name: ${names} }]`, "p.yml")).toThrow(
    "1,000,000 pairs of a namespace and a name, and the limit is 20,000",
  );
});
