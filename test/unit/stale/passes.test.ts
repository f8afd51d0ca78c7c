import { expect, test } from "vitest";
import { openState } from "../../../functions/adapters/state/state.ts";
import { foldAudit } from "../../../functions/domain/audit/batch.ts";
import { DAY, HOUR } from "../../../functions/domain/base/time.ts";
import { mergePolicy } from "../../../functions/domain/policy/merge.ts";
import { describeStale, isNearDeadline } from "../../../functions/domain/stale/reminders.ts";
import { ingestAudit } from "../../../functions/jobs/audit/ingest.ts";
import { Clock } from "../../../functions/jobs/base/clock.ts";
import { Deadline } from "../../../functions/jobs/base/deadline.ts";
import { startPass } from "../../../functions/jobs/base/pass.ts";
import { updateStaleFindings } from "../../../functions/jobs/stale/update-findings.ts";
import { memoryTable } from "../../model/world/memory-table.ts";

const START = Date.parse("2027-01-04T00:30:00Z");
const EVICT = { mode: "enforce", stale: { evictBefore: 7 * 24 } };

/** One namespace of an EKS cluster, whose clock a test moves through weeks. An evicted pod is replaced at once. */
function simulate(version: string, settings = {}) {
  const state = openState(memoryTable());
  const pods = new Map();
  const evictedAt = [];
  let started = 0;
  const world = {
    now: START,
    version,
    evictedAt,
    seenAges: undefined,
    start(workload: string, startedAt = world.now) {
      const name = `${workload}-${++started}`;
      const pod = { serviceAccount: "app", images: [], labels: {}, startedAt, ready: true };
      const controller = { kind: "StatefulSet", name: workload, uid: workload };
      pods.set(workload, { kind: "Pod", name, uid: name, controller, secrets: [], pod });
    },
    podOf: (workload: string) => pods.get(workload).pod,
    /** The log gets an event, and a stale use from each of these workloads whose token is over an hour old. */
    log(...workloads: string[]) {
      const uses = workloads.map((workload) => {
        const { name, uid, pod } = pods.get(workload);
        const secondsPastWarning = (world.now - pod.startedAt) / 1000 - 3607;
        const sender = { namespace: "ns", serviceAccount: "app", pod: { name, uid }, secondsPastWarning };
        return { type: "stale-use", at: world.now, ...sender, caller: { userAgent: "x", sourceIp: null } };
      });
      const events = [{ type: "other", at: world.now }, ...uses.filter((use) => use.secondsPastWarning > 0)];
      return ingestAudit(state, "id", foldAudit(events, world.now), "push");
    },
    async pass(options = {}) {
      const api = {
        workloads: async () => [...pods.values()],
        serviceAccounts: async () => [],
        namespaces: async () => [],
        serverTime: () => world.now,
        async evict({ name }) {
          evictedAt.push((world.now - START) / HOUR);
          world.start(name.split("-")[0]);
          return { outcome: "done" };
        },
      };
      const session = {
        state,
        api,
        cluster: { id: "id", name: "prod" },
        policy: mergePolicy(settings),
        now: () => world.now,
        clock: new Clock(() => world.now),
        attempt: `at-${world.now}`,
        by: "test",
      };
      const facts = { version: `v${world.version}.0-eks-1` };
      const result = await updateStaleFindings(
        startPass(session, facts, { apply: true, ...options }),
        world.seenAges,
      );
      world.seenAges = result.seenAges;
      for (const { notice, ...finding } of result.findings)
        if (notice && !notice.deliveredAt)
          await state.findings.save("id", { ...finding, notice: { ...notice, deliveredAt: "delivered" } });
      return result.findings;
    },
    /** Runs hourly passes, with `each` before every one. Gives the first finding after each pass. */
    async hours(count: number, each: (hour: number) => unknown) {
      const findings = [];
      for (let hour = 1; hour <= count; hour++) {
        world.now += HOUR;
        await each(hour);
        findings.push((await world.pass())[0]);
      }
      return findings;
    },
  };
  return world;
}
const told = ({ history }) => history.map(({ type }) => type);

test("a workload that fails daily is reported at once and then weekly, and the alarm stays on", async () => {
  const world = simulate("1.34");
  world.start("app");
  const [, ...findings] = await world.hours(10 * 24, (hour) => {
    if (hour % 28 === 0) world.start("app");
    return hour % 28 < 24 ? world.log("app") : world.log();
  });
  expect(describeStale(findings[0].facts, START)).toBe(
    "it does not reload its token, which expires on 2027-01-05 at 00:30 UTC if it lasts 1d, as on EKS 1.34 and later",
  );
  expect(told(findings[0])).toEqual(["stale-finding"]);
  expect(told(findings.at(-1))).toEqual(["stale-finding", "stale-expired", "stale-expired"]);
  expect(new Set(findings.map(({ facts }) => facts.state))).toEqual(
    new Set(["stale", "expired", "restarted"]),
  );
  expect(findings.filter(({ facts }) => !isNearDeadline(facts, START))).toEqual([]);
});

test("a workload that is restarted before each deadline brings one reminder a week", async () => {
  const world = simulate("1.34");
  const findings = await world.hours(8 * 24, (hour) => {
    if (hour % 20 === 1) world.start("app");
    return world.log("app");
  });
  expect(told(findings.at(-1))).toEqual(["stale-finding", "stale-reminder"]);
});

test("a workload that is deployed daily and calls only at night is not resolved and found again daily", async () => {
  const world = simulate("1.34");
  const findings = await world.hours(14 * 24, (hour) => {
    if (hour % 24 === 1) world.start("app");
    return hour % 24 === 12 && hour < 6 * 24 ? world.log("app") : world.log();
  });
  expect(told(findings.at(-1))).toEqual([
    "stale-finding",
    "stale-resolved",
    "stale-finding",
    "stale-resolved",
  ]);
});

test("with evictBefore: 7d and a one-day token, a pod is evicted about once a day", async () => {
  const world = simulate("1.34", EVICT);
  world.start("app");
  await world.hours(60, () => world.log("app"));
  expect(world.evictedAt).toEqual([18, 36, 54]);
});

test.each([
  ["it is still flagged", 84, { flaggedOn: 84 }, null],
  ["it was flagged up to its deadline, and is silent since", 92, { flaggedOn: 89.9 }, null],
  ["it was flagged once, long ago", 84, { flaggedOn: 2 }, "no longer flags it"],
  ["it was flagged once, long before a deadline that has passed", 92, { flaggedOn: 2 }, "no longer flags it"],
  ["it has started a container since", 92, { flaggedOn: 89.9, restartedOn: 91 }, "no longer flags it"],
  ["the log has stopped", 84.5, { flaggedOn: 84, isLogSilent: true }, "no recent audit event"],
])("a pod is evicted only on current evidence: %s", async (_, today, story, held) => {
  const world = simulate("1.32", EVICT);
  world.start("app");
  world.now = START + story.flaggedOn * DAY;
  await world.log("app");
  await world.pass();
  world.now = START + today * DAY;
  if (story.restartedOn) world.podOf("app").startedAt = START + story.restartedOn * DAY;
  if (!story.isLogSilent) await world.log();
  const [finding] = await world.pass();
  expect(finding.held).toEqual(held && expect.stringContaining(held));
  expect(world.evictedAt).toHaveLength(held ? 0 : 1);
});

test("a token from before the upgrade keeps its 90 days, and only a newer one lengthens the cluster's age", async () => {
  const world = simulate("1.33");
  const ages = async () => (await world.pass()).map(({ facts }) => facts.assumedMaxTokenAge);
  world.start("a", START - 30 * DAY);
  await world.log("a");
  const [{ facts }] = await world.pass();
  expect(describeStale(facts, START)).toContain("will get 401 within a day of the upgrade to EKS 1.34");

  world.version = "1.34";
  await world.pass();
  world.start("b");
  await world.hours(23, () => world.log("a", "b"));
  expect(await ages()).toEqual(["90d", "1d"]);
  world.start("c");
  await world.hours(3, () => world.log("a", "b", "c"));
  expect(await ages()).toEqual(["90d", "90d", "90d"]);
});

test("a slice stops inside a namespace, and the next goes on from there", async () => {
  const world = simulate("1.34");
  const names = ["a", "b", "c"];
  for (const name of names) world.start(name, START - 2 * HOUR);
  await world.log(...names);
  const checkpoint = { pass: "p", referencesReadTo: "", findingsUpdatedTo: "", errors: [] };
  const counts = [];
  for (let hasMore = true; hasMore; ) {
    const deadline = new Deadline(() => true);
    counts.push((await world.pass({ deadline, checkpoint })).length);
    hasMore = deadline.wasReached;
  }
  // The first slice is spent on storing which workload each sighting belongs to.
  expect(counts).toEqual([0, 1, 2, 3]);
});

test("the work on a namespace grows in line with its stale workloads", async () => {
  const readsFor = async (count: number) => {
    const world = simulate("1.34");
    const names = Array.from({ length: count }, (_, i) => `w${i}`);
    let reads = 0;
    for (const name of names) {
      world.start(name, START - 2 * HOUR);
      Object.defineProperty(world.podOf(name), "finished", { get: () => ++reads < 0 });
    }
    await world.log(...names);
    expect(await world.pass()).toHaveLength(count);
    return reads;
  };
  expect(await readsFor(200)).toBe(4 * (await readsFor(50)));
});

test("a workload with no label has the owner that the policy gives its namespace", async () => {
  const world = simulate("1.34", { owners: { "n*": "platform" } });
  world.start("app");
  const ownerAfter = async (hours: number) =>
    (await world.hours(hours, () => world.log("app"))).at(-1).facts.owner;
  expect(await ownerAfter(2)).toBe("platform");
  world.podOf("app").labels.team = "delivery";
  expect(await ownerAfter(1)).toBe("delivery");
});
