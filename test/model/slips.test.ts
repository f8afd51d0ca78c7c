import { range } from "es-toolkit";
import { afterEach, expect, test } from "vitest";
import { BATCH_SIZE } from "../../functions/jobs/base/in-batches.ts";
import { SCAN } from "./invocations.ts";
import { Stage } from "./stage.ts";
import { DAY, MINUTE } from "./world/calendar.ts";
import { EVENT_BUS } from "./world/notifiers.ts";

let stage: Stage;

afterEach(() => expect(stage.oracle.violations).toEqual([]));

test.each([
  [5 * MINUTE, true],
  [5 * MINUTE + 1000, false],
  [-5 * MINUTE - 1000, false],
])("with a clock %i ms ahead, a step is taken: %s", async (skew, isTaken) => {
  stage = new Stage();
  const secret = stage.unusedToken();
  stage.cluster.skew = skew;
  await stage.passAfter();
  expect(secret.invalidSince !== null).toBe(isTaken);
  // The oracle allows no difference at all.
  if (isTaken)
    expect(stage.oracle.violations.splice(0)).toEqual([expect.stringContaining("its clock was wrong")]);
});

test("a clock that comes to differ from the server's in the middle of a pass stops it", async () => {
  stage = new Stage();
  const invalidated = stage.unusedToken({ invalidSince: stage.cluster.daysFromNow(-1) });
  stage.before("accounts", (job) => void Object.assign(job, { skew: 40 * DAY }));
  expect(await stage.jobs.message(SCAN)).toMatchObject({
    status: "partial",
    errors: [expect.stringContaining("jumped")],
  });
  expect(invalidated.terminating).toBe(false);
  // It is the server's clock that went back here, and the oracle takes that one for right.
  for (const violation of stage.oracle.violations.splice(0))
    expect(violation).toContain("a date that the server has not reached");
});

test("a notice that was never delivered waits for the clock to be right", async () => {
  stage = new Stage({ noticeFor: 7 });
  const secret = stage.unusedToken();
  stage.installation.down.add(EVENT_BUS);
  await stage.passAfter();
  stage.installation.down.clear();
  stage.cluster.skew = -40 * DAY;
  await stage.passAfter();
  expect(stage.recordOf(secret).notice.deliveredAt).toBeNull();
});

test("a person's restore is dated by the server", async () => {
  stage = new Stage();
  const secret = stage.unusedToken({ invalidSince: stage.cluster.daysFromNow(-1) });
  stage.cluster.skew = -40 * DAY;
  await stage.jobs.restore(secret.slot);
  expect([secret.invalidSince, stage.recordOf(secret).restoredAt.slice(0, 10)]).toEqual([
    null,
    stage.cluster.daysFromNow(0),
  ]);
});

test("custom resources are listed once for all namespaces, and again when they are too old to write by", async () => {
  stage = new Stage({ budget: { invalidationsPerDay: 100 } });
  const [first] = range(BATCH_SIZE).map(() => stage.unusedToken());
  const second = stage.cluster.addSlot("web", {
    createdAt: first.createdAt,
    lastUsed: stage.cluster.daysFromNow(-150),
  }).secret;
  const gate = stage.gate;
  let lists = 0;
  stage.gate = (job, call) => {
    if (call === "custom kinds") lists++;
    return gate(job, call);
  };
  stage.before("answer", () => {
    expect(lists).toBe(1);
    second.slot.referenced = "by a custom resource";
    stage.cluster.advance(9 * MINUTE);
  });
  await stage.passAfter();
  expect([lists, first.invalidSince !== null, second.invalidSince]).toEqual([2, true, null]);
});

test("a write is not sent once the list of custom resources is more than 10 minutes old", async () => {
  stage = new Stage();
  const secret = stage.unusedToken();
  const gate = stage.gate;
  stage.gate = (job, call) => {
    if (call === "custom kinds") stage.cluster.advance(9 * MINUTE);
    return gate(job, call);
  };
  stage.before("send", () => stage.cluster.advance(1.5 * MINUTE));
  await stage.passAfter();
  expect(secret.invalidSince).toBeNull();
});

test("an audit log that could not be read holds the steps of every slice of that pass", async () => {
  stage = new Stage();
  const secret = stage.unusedToken();
  stage.cluster.addSlot("web", { createdAt: secret.createdAt });
  stage.before("audit log", () => "failed");
  await stage.jobs.message(SCAN, 0);
  const [rest] = stage.queue.splice(0);
  expect(rest).toBeDefined();
  await stage.jobs.message(rest);
  expect(secret.invalidSince).toBeNull();
  await stage.passAfter();
  expect(secret.invalidSince).not.toBeNull();
});

test("a revocation outlives the table", async () => {
  stage = new Stage();
  const secret = stage.unusedToken({ invalidSince: stage.cluster.daysFromNow(-1) });
  await stage.jobs.revoke(secret.slot);
  const label = secret.invalidSince;
  stage.oracle.tableWasLost = true;
  stage.table.clear();
  for (const days of [200, 200]) await stage.passAfter(days);
  expect(secret).toMatchObject({ invalidSince: label, terminating: false });
  expect(stage.recordOf(secret).invalidation.cause).toBe("revoked");
});

test("tokens that are only reported leave the budget to those that are enforced", async () => {
  stage = new Stage({
    mode: "report",
    budget: { invalidationsPerDay: 1 },
    overrides: [{ match: { namespace: ["web"] }, mode: "enforce" }],
  });
  const reported = stage.unusedToken();
  const enforced = stage.cluster.addSlot("web", {
    createdAt: reported.createdAt,
    lastUsed: stage.cluster.daysFromNow(-150),
  }).secret;
  // Once their references have been read, both are ranked together.
  await stage.jobs.message({ ...SCAN, dryRun: true });
  await stage.passAfter();
  expect([reported.invalidSince, enforced.invalidSince]).toEqual([null, stage.cluster.daysFromNow(0)]);
});

test("a try before a label that is dated in the future is a lockout, even if no pass ran that day", async () => {
  stage = new Stage();
  const secret = stage.unusedToken({ invalidSince: stage.cluster.daysFromNow(300) });
  await stage.passAfter();
  stage.cluster.advance(DAY);
  stage.cluster.use(secret);
  await stage.passAfter(2);
  const unseen = stage.unusedToken({
    invalidSince: stage.cluster.daysFromNow(300),
    lastUsed: stage.cluster.daysFromNow(-2),
  });
  await stage.passAfter();
  expect([stage.historyOf(secret), stage.historyOf(unseen)]).toEqual([
    ["adoption", "lockout"],
    ["adoption", "lockout", "creation"],
  ]);
});
