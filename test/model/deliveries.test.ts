import { expect, test } from "vitest";
import { SCAN } from "./invocations.ts";
import { Stage } from "./stage.ts";
import { EVENT_BUS, LISTENERS } from "./world/notifiers.ts";
import { Workload } from "./world/workload.ts";

const WEB = { slack: "env:WEB" };
const clusterRecord = async (stage: Stage) =>
  stage.run("explain", ({ state }) => state.clusters.get(stage.cluster.id, ""));

test("a notice that nobody would get does not run", async () => {
  const stage = new Stage({ noticeFor: 7 });
  const secret = stage.unusedToken();
  stage.installation.down.add(LISTENERS);
  for (const days of [0, 8]) await stage.passAfter(days);
  expect(secret.invalidSince).toBeNull();
  stage.installation.down.clear();
  for (const days of [0, 8]) await stage.passAfter(days);
  expect([stage.historyOf(secret), stage.oracle.violations]).toEqual([["notice", "invalidation"], []]);
});

test("nor does it when the policy drops the channel that it waited for", async () => {
  const stage = new Stage({ noticeFor: 7, notify: [WEB] });
  const secret = stage.unusedToken();
  stage.installation.down.add(LISTENERS).add(WEB.slack);
  await stage.passAfter();
  stage.settings = { ...stage.settings, notify: [] };
  for (const days of [1, 8]) await stage.passAfter(days);
  expect([secret.invalidSince, stage.oracle.violations]).toEqual([null, []]);
});

test("a notice does not run until the last of its channels has it", async () => {
  const stage = new Stage({ noticeFor: 7, notify: [WEB, { slack: "env:OTHER" }] });
  const secret = stage.unusedToken();
  stage.installation.down.add(WEB.slack);
  await stage.passAfter();
  expect(stage.recordOf(secret).notice).toMatchObject({ channels: { length: 1 }, deliveredAt: null });
});

test("a new channel gets the notice, the others do not get it again, and the period runs from then", async () => {
  const stage = new Stage({ noticeFor: 7, notify: [WEB] });
  const secret = stage.unusedToken();
  await stage.passAfter();
  stage.settings = { ...stage.settings, notify: [WEB, { slack: "env:NEW" }] };
  stage.installation.down.add(WEB.slack);
  for (const days of [8, 6]) await stage.passAfter(days);
  expect(secret.invalidSince).toBeNull();
  await stage.passAfter(2);
  expect([stage.historyOf(secret), stage.oracle.violations]).toEqual([["notice", "invalidation"], []]);
});

test("a notice whose record names no channels, as a release left it, counts as had", async () => {
  const stage = new Stage({ noticeFor: 7 });
  const secret = stage.unusedToken();
  await stage.passAfter();
  await stage.run("scan", async ({ state }) => {
    for await (const record of state.tokens.list(stage.cluster.id))
      await state.tokens.save(stage.cluster.id, {
        ...record,
        notice: { ...record.notice, channels: undefined },
      });
  });
  const { notice } = stage.recordOf(secret);
  stage.settings = { ...stage.settings, notify: [WEB] };
  await stage.passAfter(3);
  expect(stage.recordOf(secret).notice).toEqual(notice);
});

test("a pass is the last complete one only once it has delivered", async () => {
  const stage = new Stage({ noticeFor: 7 });
  await stage.passAfter();
  const { lastCompleteAt } = await clusterRecord(stage);
  stage.unusedToken();
  stage.crashBefore("publish");
  await stage.passAfter(1);
  stage.installation.down.add(EVENT_BUS);
  await stage.passAfter(1);
  await stage.jobs.message({ ...SCAN, scope: { namespace: "ci" } });
  expect(await clusterRecord(stage)).toMatchObject({
    lastCompleteAt,
    lastPass: { status: "partial" },
    lastNarrowPass: { status: "partial" },
  });
  stage.installation.down.clear();
  await stage.passAfter(1);
  const record = await clusterRecord(stage);
  expect([record.lastCompleteAt, stage.oracle.violations]).toEqual([record.lastPass.at, []]);
});

test("an eviction waits for a new channel to have its notice", async () => {
  const stage = new Stage({ stale: { maxTokenAge: 48, evictBefore: 24 } });
  const { cluster, installation } = stage;
  const start = { namespace: "ci", kind: "Deployment", ages: [41], tokenLife: 48 } as const;
  const workload = new Workload(
    "app",
    { ...start, isProtected: false, replacement: "ready at once" },
    cluster.now,
  );
  cluster.workloads.push(workload);
  await stage.jobs.auditPods(workload.staleUses(cluster.now));
  await stage.passAfter();
  stage.settings = { ...stage.settings, notify: [WEB] };
  installation.down.add(WEB.slack);
  await stage.passAfter();
  expect(stage.tally.of("eviction")).toBe(0);
  installation.down.clear();
  for (const days of [0, 0]) await stage.passAfter(days);
  expect([stage.tally.of("eviction"), stage.oracle.violations]).toEqual([1, []]);
});
