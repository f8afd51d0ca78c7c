import { expect, test } from "vitest";
import { clusterAt } from "../../../functions/domain/kubernetes/eks-address.ts";
import { policyFor } from "../../../functions/domain/policy/overrides.ts";
import { parsePolicy } from "../../../functions/domain/policy/parse.ts";
import { matchesReason } from "../../../functions/domain/policy/reason-pattern.ts";

const prod = clusterAt({ partition: "aws", account: "111122223333", region: "eu-west-1", name: "prod" });
const read = (text: string, cluster = prod) => policyFor(parsePolicy(text, "p.yml"), cluster);

test.each([
  ['justify: { reasonPattern: "SEC-\\d+" }', "use single quotes"],
  ['justify: { reasonPattern: "\\bSEC" }', "use single quotes"],
  ["justify: { reasonPattern: '/SEC-\\d+/i' }", "leave the slashes out"],
  ["justify: { reasonPattern: 'SEC-(' }", "expected a regular expression"],
  ["justify: { reasonPattern: '' }", "expected a regular expression"],
  ["justify: { reviewFrom: cluster-admin }", "expected one of low, medium, high, critical, never"],
  ["owners: { Kube-system: platform }", "expected namespace patterns"],
  ["owners: { platform: [kube-system] }", "expected one owner's name"],
  ['owners: { platform: "kube-*" }', "expected one owner's name"],
  ["overrides: [{ match: { namespace: a }, justify: { reviewFrom: low } }]", "can set only"],
])("%s is refused", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("a pattern that would backtrack for ever gives its answer", () => {
  expect(matchesReason("^(\\w+\\s?)+-\\d+$", `${"a".repeat(499)}!`)).toBe(false);
  expect(matchesReason("(?i)sec-\\d+", "see SEC-12")).toBe(true);
});

test("an override changes one key of justify, and one that matches only some names can only ask for more", () => {
  const under = (override: string, cluster = prod) => {
    const { reasonPattern, reviewFrom } = read(
      `justify: { reasonPattern: SEC, reviewFrom: High }\noverrides: [{ match: { cluster: prod }, justify: { ${override} } }]`,
      cluster,
    );
    return [reasonPattern, reviewFrom];
  };
  expect(under("reviewFrom: never")).toEqual(["SEC", undefined]);
  expect(under("reasonPattern: OPS")).toEqual(["OPS", "high"]);
  const twoNames = { ...prod, name: "lab", entryNames: ["prod"] };
  expect(under("reviewFrom: never, reasonPattern: OPS", twoNames)).toEqual(["SEC", "high"]);
  expect(under("reviewFrom: critical", twoNames)).toEqual(["SEC", "high"]);
  expect(under("reviewFrom: low", twoNames)).toEqual(["SEC", "low"]);
});
