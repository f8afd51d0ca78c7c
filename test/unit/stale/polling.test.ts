import { expect, test } from "vitest";
import { openState } from "../../../functions/adapters/state/state.ts";
import { deployedClusterChecks } from "../../../functions/domain/access/doctor/deployment-checks.ts";
import { hasFlowedSince, NO_COVERAGE } from "../../../functions/domain/audit/coverage.ts";
import { ClusterError } from "../../../functions/domain/base/errors.ts";
import { DAY, HOUR, instant } from "../../../functions/domain/base/time.ts";
import { newClusterRecord } from "../../../functions/domain/fleet/cluster-record.ts";
import { mergePolicy } from "../../../functions/domain/policy/merge.ts";
import { clusterView } from "../../../functions/domain/report/cluster-view.ts";
import { pollAudit } from "../../../functions/jobs/audit/poll.ts";
import { Deadline } from "../../../functions/jobs/base/deadline.ts";
import { lostAuditLog } from "../../../functions/jobs/pass/audit-hold.ts";
import { commandLine } from "../../../functions/render/shell-commands.ts";
import { memoryTable } from "../../model/world/memory-table.ts";

const START = Date.parse("2027-01-04T00:00:00Z");

/** A log with one event on each page, read oldest first at a page a second, by passes that run on the hour. */
function simulate(pagesAnHour: number) {
  const state = openState(memoryTable());
  const cluster = { id: "id", name: "prod", auditLogging: true };
  const policy = mergePolicy();
  const step = HOUR / pagesAnHour;
  const world = { now: START, clockError: 0, isDenied: false, seen: new Set<number>(), state };
  const auditLog = {
    async read(from: number, to: number, token: string | null) {
      if (world.isDenied) throw new ClusterError("denied");
      world.now += 1000;
      const at = token ? Number(token) : Math.ceil(from / step) * step;
      if (at > Math.min(to, world.now)) return { events: [], next: null };
      world.seen.add(at);
      return { events: [{ type: "other", at }], next: String(at + step) };
    },
  };
  const session = { state, cluster, policy, auditLog, now: () => world.now + world.clockError };

  async function passAt(hour: number, deadline = new Deadline()) {
    world.now = START + hour * HOUR;
    const hold = (await pollAudit(session, deadline)) ?? (await lostAuditLog(session));
    const coverage = (await state.coverage.get("id", "")) ?? NO_COVERAGE;
    const at = instant(world.now);
    const record = {
      ...newClusterRecord(cluster),
      judged: { at, policy, facts: { version: "v1.34.0", minor: 34, tracking: { since: "2020-01-01" } } },
      lastPass: { at, status: "complete", errors: [], warnings: [] },
    };
    const view = clusterView(record, coverage, null, world.now);
    return {
      hold,
      coverage,
      view,
      doctor: deployedClusterChecks(view, "a", { url: "https://api.example.test", commandLine }).at(-1),
    };
  }
  const missed = (fromHour: number, toHour: number) =>
    Array.from(
      { length: (toHour - fromHour) * pagesAnHour },
      (_, i) => START + fromHour * HOUR + i * step,
    ).filter((at) => !world.seen.has(at)).length;
  return { world, passAt, missed };
}

test("at 120 pages an hour the latest hour is always read, and the first day is caught up with nothing skipped", async () => {
  const { passAt, missed } = simulate(120);
  const passes = [];
  for (let hour = 0; hour < 30; hour++) {
    passes.push(await passAt(hour));
    expect(missed(hour - 1, hour)).toBe(0);
  }
  expect(passes[0].hold).toContain("polling has yet to read 22 hours");
  expect(passes[0].view.blindSpots).toEqual([
    { kind: "audit-log", message: expect.stringContaining("has yet to read 22 hours") },
  ]);
  expect(missed(-24, 29)).toBe(0);
  expect(passes.at(-1)).toMatchObject({
    hold: undefined,
    view: { blindSpots: [] },
    doctor: { status: "ok" },
  });
});

test("a log that outruns polling holds steps for a day only, and says how much is skipped", async () => {
  const { passAt, missed } = simulate(600);
  const passes = [];
  for (let hour = 0; hour < 30; hour++) passes.push(await passAt(hour));
  expect(passes.map(({ hold }) => hold !== undefined)).toEqual(passes.map((_, hour) => hour < 24));
  const { view, doctor, coverage } = passes[29];
  expect(view.audit).toMatchObject({ via: "pull", fresh: true });
  expect(view.audit.unreadHours + view.audit.skipped.hours).toBeGreaterThanOrEqual(missed(-24, 29) / 600);
  expect(view.blindSpots[0].message).toMatch(/yet to read \d+ hours .* has skipped \d+ hours/);
  expect(doctor).toMatchObject({ status: "failed", fix: expect.stringContaining("token-reaper onboard") });
  // Silence in an hour that was read only in part must not resolve a finding.
  expect(hasFlowedSince(coverage, START)).toBe(false);
});

test("a poll stops when its invocation runs out of time", async () => {
  const { world, passAt } = simulate(10);
  expect((await passAt(0, new Deadline(() => true))).view.audit.unreadHours).toBe(24);
  expect(world.seen.size).toBe(2);
});

test("days on which the log could not be read are read later, and doctor never advises audit: auto", async () => {
  const { world, passAt, missed } = simulate(1);
  world.isDenied = true;
  const first = await passAt(0);
  expect(first.hold).toBe("denied");
  expect(first.doctor.fix).toContain("the access role may read it");
  for (const hour of [1, 2, 40, 80]) {
    world.isDenied = hour === 2 || hour === 40;
    expect((await passAt(hour)).hold).toBe(world.isDenied ? "denied" : undefined);
  }
  expect(missed(0, 80)).toBe(0);
});

test("a poll under a clock that is a year ahead does not blind the next", async () => {
  const { world, passAt, missed } = simulate(6);
  await passAt(0);
  world.clockError = 365 * DAY;
  await passAt(1, new Deadline(() => true));
  world.clockError = 0;
  expect(await passAt(2)).toMatchObject({ hold: undefined, view: { blindSpots: [] } });
  expect(missed(0, 2)).toBe(0);
});

test("nor does a push that is dated in the future, or the cursor of an earlier release", async () => {
  const { world, passAt, missed } = simulate(1);
  const future = instant(START + 365 * DAY);
  const page = { from: START - 3 * DAY, to: START - 2 * DAY, token: "expired" };
  const polledThrough = instant(page.from);
  await world.state.coverage.save("id", {
    ...NO_COVERAGE,
    hours: [future],
    pushedHour: future,
    polledThrough,
    page,
  });
  expect((await passAt(0)).view.audit).toMatchObject({ via: "pull", lastEventAt: instant(START) });
  expect(missed(-72, 0)).toBe(0);
});
