import { expect, test } from "vitest";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { objectsIn } from "../../sandbox/printed-rbac.ts";

async function printed(policy: string, ...args: string[]) {
  const result = await tokenReaper(["rbac", "--policy", await scratchPath(policy), ...args]);
  const objects = objectsIn(result.stdout);
  const namesOf = (wanted: string) =>
    objects.filter(({ kind }) => kind === wanted).map(({ metadata }) => metadata.name);
  return { ...result, objects, namesOf };
}

test("without --enforce no identity has a write verb, whatever the policy says", async () => {
  const { objects, namesOf, stderr } = await printed(
    'mode: enforce\nimpersonate: { "team-*": janitor }\nstale: { evictBefore: 7d }',
  );
  expect(namesOf("ServiceAccount")).toEqual(["scanner"]);
  const rules = objects.flatMap(({ rules = [] }) => rules as { verbs: string[] }[]);
  expect(rules.filter(({ verbs }) => verbs.some((verb) => verb !== "get" && verb !== "list"))).toEqual([
    { apiGroups: [""], resources: ["serviceaccounts/token"], resourceNames: ["scanner"], verbs: ["create"] },
  ]);
  expect(stderr).toContain("add --enforce");
});

test("the evictor comes only with a policy that evicts", async () => {
  const writers = ["scanner", "invalidator", "deleter"];
  expect((await printed("", "--enforce")).namesOf("ServiceAccount")).toEqual(writers);
  const evicting = await printed("stale: { evictBefore: 7d }", "--enforce");
  expect(evicting.namesOf("ServiceAccount")).toEqual([...writers, "evictor"]);
});

test("the order of the policy's keys does not change the output, and plain names need no cluster", async () => {
  const one = await printed("impersonate: { a: janitor, b: janitor }", "--enforce");
  const other = await printed("impersonate: { b: janitor, a: janitor }", "--enforce");
  expect(one).toMatchObject({ code: 0, stderr: "", stdout: other.stdout });
  expect(one.namesOf("RoleBinding").filter((name) => name === "token-reaper-impersonate")).toHaveLength(2);
});

test("--group names the one group that is bound, and is never one of Kubernetes' own", async () => {
  const { objects } = await printed("", "--enforce", "--group", "on");
  const subjects = objects.flatMap(({ subjects = [] }) => subjects as { kind: string }[]);
  expect(subjects.filter(({ kind }) => kind !== "ServiceAccount")).toMatchObject([
    { kind: "Group", name: "on" },
    { kind: "Group", name: "on" },
  ]);
  expect(await printed("", "--group", "system:authenticated")).toMatchObject({ code: 2, stdout: "" });
});

test.each([
  ["justifyFor: 90d", 90],
  ["justifyFor: 7d", 30],
])("under %s the guard allows %i days, so that restore's manifest always passes", async (policy, days) => {
  expect((await printed(policy, "--guard", "deny")).stdout).toContain(
    `name: keepDays\n      expression: "${days}"`,
  );
});

test("--no-admission-policy says what is lost", async () => {
  const { namesOf, stderr } = await printed("", "--enforce", "--no-admission-policy");
  expect(namesOf("ValidatingAdmissionPolicy")).toEqual([]);
  expect(stderr).toContain("may patch or delete any Secret");
});

test.each([
  [["--max-token-duration", "7d"], "add --guard warn"],
  [["--guard", "deny", "--max-token-duration", "30m"], "whole hours or days, from 1h"],
  [["--guard", "block"], "warn, deny"],
  [["--guard", "deny", "--no-admission-policy"], "--guard is an admission policy"],
])("rbac %j prints nothing, and says why", async (args, cause) => {
  expect(await printed("", ...args)).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});
