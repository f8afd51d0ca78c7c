import { expect, test } from "vitest";
import { policyIn } from "../../../functions/domain/policy/namespaces.ts";
import { resolvePolicy } from "../../../functions/domain/policy/overrides.ts";
import { parsePolicy } from "../../../functions/domain/policy/parse.ts";
import { unmatchedWarnings } from "../../../functions/domain/policy/warnings.ts";

const resolve = (text, name, more = {}) =>
  resolvePolicy(parsePolicy(text, "policy.yml"), {
    id: "",
    name,
    account: null,
    region: null,
    tags: null,
    createdAt: null,
    auditLogging: null,
    ...more,
  });
const protecting = (pattern) =>
  `mode: enforce\noverrides:\n  - match:\n      cluster: ${pattern}\n    mode: report\n`;

test.each([
  ['"lab, prod"', "write a list"],
  ['"lab|prod"', "write a list"],
  ['"{lab,prod}"', "write a list"],
  ['".*"', 'is written "*"'],
  ['"prod-.*"', "not a regular expression"],
  ['"^prod"', "not a regular expression"],
  ["“prod”", "plain quotes"],
  ["[]", "matches nothing"],
])("the pattern %s is refused, with its line and the fix", (pattern, fix) => {
  expect(() => resolve(protecting(pattern), "lab")).toThrow("policy.yml, line 4: overrides.match.cluster: ");
  expect(() => resolve(protecting(pattern), "lab")).toThrow(fix);
});

test.each([
  'exempt: [{ namespace: ".*" }]',
  'exempt: [{ namespace: "team.a" }]',
  'exempt: [{ name: "ci-.*" }]',
  'exempt: [{ name: "a|b" }]',
  'overrides: [{ match: { region: "EU-*" }, mode: report }]',
  'overrides: [{ match: { namespace: "LAB" }, mode: report }]',
  "overrides: [{ match: { namespace: lab }, audit: off }]",
  "overrides: [{ match: { namespace: lab }, unusedFor: 5d }]",
  "references: { skip: [Issuer] }",
])("%s is refused", (text) => {
  expect(() => parsePolicy(text, "policy.yml")).toThrow("policy.yml, line 1: ");
});

test("a list matches each of its patterns", () => {
  const modes = ["lab", "prod-eu", "dev"].map(
    (name) => resolve(protecting('[lab, "prod-*"]'), name).policy.mode,
  );
  expect(modes).toEqual(["report", "report", "enforce"]);
});

test.each([
  ["LAB", "lab", true],
  ["lab prod", "prod", true],
  ["prod_eu", "prod-eu", true],
  ['"prod.*"', "prod-eu", true],
  ['"prd-*"', "prod-eu", true],
  ['"pord-*"', "prod-eu", true],
  ['"prod-*"', "admin@prod-eu", true],
  ["prod-a", "prod-b", false],
  ["prod-1", "prod-12", false],
  ["prod-eu", "prod-us", false],
])("%s is a near miss for %s: %s", (pattern, name, isNear) => {
  const { policy, doubts } = resolve(protecting(pattern), name);
  expect([policy.mode, doubts]).toEqual(
    isNear ? ["report", [expect.stringContaining("nearly matches")]] : ["enforce", []],
  );
});

const LAB = "arn:aws:eks:eu-west-1:012345678901:cluster/lab-1";

test.each([
  ['clusters: ["Lab-*"]', "Lab-*"],
  ["clusters: [other, lba-1]", "lba-1"],
  [`clusters: ["${LAB.replace("lab-", "lab_")}"]`, LAB.replace("lab-", "lab_")],
  ['accounts: ["012345678910"]', "012345678910"],
  ["clusters: [lab-2]", null],
  [`clusters: ["${LAB.replace("eu-west-1", "eu-west-2")}"]`, null],
  ['accounts: ["444455556666"]', null],
])("the exclusion { %s } misses lab-1 by a slip in: %s", (exclusion, slip) => {
  const text = `mode: enforce\nfleet: [{ exclude: { ${exclusion} } }]\n`;
  const { policy, doubts } = resolve(text, "lab-1", { id: LAB });
  expect([policy.mode, doubts]).toEqual(
    slip
      ? ["report", [expect.stringContaining(`exclusion of ${slip} nearly matches lab-1`)]]
      : ["enforce", []],
  );
  const settled = `${text}overrides: [{ match: { cluster: lab-1 }, mode: enforce }]`;
  expect(resolve(settled, "lab-1", { id: LAB })).toMatchObject({ policy: { mode: "enforce" }, doubts: [] });
});

test("a near miss holds only for an override that protects, and an exact name settles it", () => {
  expect(
    resolve("mode: enforce\noverrides: [{ match: { cluster: LAB }, unusedFor: 200d }]", "lab").policy.mode,
  ).toBe("report");
  expect(
    resolve("mode: enforce\noverrides: [{ match: { cluster: LAB }, unusedFor: 50d }]", "lab").policy.mode,
  ).toBe("enforce");
  expect(
    resolve(`${protecting("LAB")}  - { match: { cluster: lab }, mode: enforce }`, "lab").policy.mode,
  ).toBe("enforce");
  expect(
    resolve("mode: enforce\noverrides: [{ match: { tags: { env: Prod } }, mode: report }]", "a", {
      tags: { env: "prod" },
    }).policy.mode,
  ).toBe("report");
});

test("an override that matches only some of a cluster's names applies only what protects", () => {
  const text = (names) =>
    `overrides: [{ match: { cluster: ${names} }, mode: enforce, unusedFor: 200d, noticeFor: 0d, kinds: [manual] }]`;
  const aliases = ["arn:aws:eks:eu-west-1:111122223333:cluster/prod-eu"];
  expect(resolve(text("eu"), "eu", { aliases })).toMatchObject({
    policy: { mode: "report", unusedForDays: 200, noticeForDays: 7, kinds: [] },
    doubts: [expect.stringContaining("does not match every name")],
  });
  expect(resolve(text("[eu, prod-eu]"), "eu", { aliases })).toMatchObject({
    policy: { mode: "enforce" },
    doubts: [],
  });
  expect(resolve(protecting('"prod-*"'), "eu", { aliases })).toMatchObject({
    policy: { mode: "report" },
    doubts: [],
  });
});

test("the name of a kubeconfig's cluster entry protects, and casts no doubt", () => {
  expect(resolve(protecting('"prod-*"'), "eu", { entryNames: ["prod-eu"] }).policy.mode).toBe("report");
  expect(
    resolve("overrides: [{ match: { cluster: lab }, mode: enforce }]", "lab", { entryNames: ["kubernetes"] })
      .policy.mode,
  ).toBe("enforce");
});

test("overrides on namespaces merge in order with those on the cluster", () => {
  const text = `overrides:
  - { match: { namespace: "team-*" }, mode: enforce, unusedFor: 30d }
  - { match: { namespace: team-paymnts }, mode: report }
  - { match: { cluster: prod }, mode: report }`;
  const inNamespace = (cluster, namespace) => policyIn(resolve(text, cluster).policy, namespace);
  expect(inNamespace("lab", "team-a")).toMatchObject({ mode: "enforce", unusedForDays: 30 });
  expect(inNamespace("lab", "other")).toMatchObject({ mode: "report", unusedForDays: 100 });
  expect(inNamespace("prod", "team-a")).toMatchObject({ mode: "report", unusedForDays: 30 });
  expect(inNamespace("lab", "team-payments").mode).toBe("report");
});

test("each exemption that matches no token is named, unless it has ended", () => {
  const { policy } = resolve(
    "exempt: [{ namespace: [ci, shpo] }, { namespace: ci, name: relase }, { name: old, until: 2020-01-01 }]",
    "lab",
  );
  expect(
    unmatchedWarnings(policy, [{ namespace: "ci", name: "release" }], ["ci", "shop"], Date.now()),
  ).toEqual([
    "the exemption for shpo/* matches no token Secret here; did you mean shop?",
    "the exemption for ci/relase matches no token Secret here; did you mean release?",
  ]);
});
