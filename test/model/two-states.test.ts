import { afterEach, beforeEach, expect, test } from "vitest";
import { Invocations, SCAN } from "./invocations.ts";
import { Stage } from "./stage.ts";
import { Installation } from "./world/installation.ts";
import { World } from "./world/world.ts";

// These pin what docs/contributing/state-format.md says one state cannot know of another.

let stage: Stage;
let other: Invocations;

beforeEach(() => {
  stage = new Stage({ budget: { invalidationsPerDay: 1 } });
  other = new Invocations(new World(new Installation(stage.settings), stage.cluster));
});
afterEach(() => expect(stage.oracle.violations).toEqual([]));

test("a revocation through one state keeps the other from deleting or restoring the token", async () => {
  const secret = stage.unusedToken();
  await stage.passAfter();
  await other.revoke(secret.slot);
  const label = secret.invalidSince;
  await stage.jobs.message({ ...SCAN, type: "restore-all", since: null, reason: null });
  await stage.passAfter(200);
  expect(secret).toMatchObject({ invalidSince: label, terminating: false });
  expect(stage.historyOf(secret)).toEqual(["invalidation", "revocation"]);
});

test("each state has a budget of its own", async () => {
  const secrets = [stage.unusedToken(), stage.unusedToken(), stage.unusedToken()];
  await stage.passAfter();
  await other.message(SCAN);
  expect(secrets.map(({ invalidSince }) => invalidSince !== null)).toEqual([true, true, false]);
});

test("a pause and an exemption in one state do not hold the other", async () => {
  const secret = stage.unusedToken();
  await other.pause(true);
  await other.exempt(secret.slot, 30);
  await stage.passAfter();
  expect(secret.invalidSince).toBe(stage.cluster.daysFromNow(0));
});

test.each([
  ["has seen the label", true],
  ["never saw the label", false],
])("a restore through one state counts in another that %s: %s", async (_, counts) => {
  const secret = stage.unusedToken();
  await other.message(SCAN);
  if (counts) await stage.passAfter();
  await other.restore(secret.slot);
  await stage.passAfter(1);
  expect(secret.invalidSince === null).toBe(counts);
});
