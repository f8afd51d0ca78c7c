import { afterEach, expect, test } from "vitest";
import { SCAN } from "./invocations.ts";
import { Stage } from "./stage.ts";
import { DAY } from "./world/calendar.ts";
import { EVENT_BUS, LISTENERS } from "./world/notifiers.ts";

let stage: Stage;

afterEach(() => expect(stage.oracle.violations).toEqual([]));

const delivered = () => [...stage.oracle.delivered.values()].map(({ type }) => type);
const busyToken = (marks = {}) => stage.unusedToken({ lastUsed: stage.cluster.daysFromNow(0), ...marks });
const eventsOf = (secret, wanted) => stage.recordOf(secret).history.filter(({ type }) => type === wanted);

/** A cluster whose first pass has run, in report mode unless told. */
async function watching(token = busyToken, settings = {}) {
  stage = new Stage({ mode: "report", ...settings });
  const secret = token();
  await stage.passAfter();
  return secret;
}
const idleToken = () => stage.unusedToken();

async function twoPasses(days = 0) {
  await stage.passAfter(days);
  await stage.passAfter();
}

/** Half a year of use, with no pass. */
function useMonthly(secret) {
  for (let month = 0; month < 6; month++) {
    stage.cluster.advance(30 * DAY);
    stage.cluster.use(secret);
  }
}

test("a first pass sends one summary and no flood, and so does the first after a lost table", async () => {
  stage = new Stage({ mode: "report" });
  const { slot } = busyToken({ keepUntil: "forever" });
  slot.power = "cluster-admin";
  slot.copies.add("settings");
  await twoPasses();
  stage.installation.loseTable();
  await twoPasses();
  expect(delivered()).toEqual(["summary", "summary"]);
});

test("neither a look nor a narrowed pass is the first pass", async () => {
  stage = new Stage({ mode: "report" });
  busyToken();
  await stage.jobs.message({ ...SCAN, dryRun: true });
  await stage.jobs.message({ ...SCAN, scope: { namespace: "web" } });
  busyToken();
  await twoPasses();
  expect(delivered()).toEqual(["summary"]);
});

test("nor is a pass that could not store a token", async () => {
  stage = new Stage({ mode: "report" });
  const secret = busyToken();
  stage.before("put token", () => stage.jobs.retire(secret.slot, null).then(() => "ok"));
  await twoPasses();
  expect(delivered()).toEqual(["summary"]);
});

test("nor is a pass that outlives its table", async () => {
  stage = new Stage({ mode: "report" });
  busyToken();
  await twoPasses();
  stage.before("custom kinds", () => void stage.installation.loseTable());
  await twoPasses(1);
  expect(delivered()).toEqual(["summary", "summary"]);
});

test("a pass whose only news is its summary is complete once that is delivered", async () => {
  stage = new Stage({ mode: "report" });
  stage.crashBefore("publish");
  await stage.passAfter();
  const record = await stage.run("explain", ({ state }) => state.clusters.get(stage.cluster.id, ""));
  expect(record.lastCompleteAt).toBeNull();
  await stage.passAfter();
  expect(delivered()).toEqual(["summary"]);
});

test("a new Secret is one creation with its power, across a request and a crash", async () => {
  await watching();
  const secret = busyToken();
  secret.slot.power = "cluster-admin";
  await stage.jobs.retire(secret.slot, null);
  stage.crashBefore("publish");
  await twoPasses();
  expect(delivered()).toEqual(["summary", "creation"]);
  expect([...stage.oracle.delivered.values()][1].severity).toBe("critical");
});

test("only a worse power is an escalation", async () => {
  const secret = await watching();
  for (const power of ["cluster-admin", "reads-secrets", "mints-tokens", null]) {
    secret.slot.power = power;
    await twoPasses();
  }
  expect(eventsOf(secret, "escalation").map(({ evidence }) => [evidence.was, evidence.power])).toEqual([
    ["none", "cluster-admin"],
    ["reads-secrets", "mints-tokens"],
  ]);
});

test.each(["grants", "accounts"])("a failed read of %s is no change of powers", async (call) => {
  stage = new Stage({ mode: "report" });
  const [admin, orphan] = [busyToken(), busyToken()];
  admin.slot.power = "cluster-admin";
  Object.assign(orphan.slot, { power: "cluster-admin", account: "re-created" });
  for (let i = 0; i < 2; i++) {
    stage.before(call, () => "failed");
    await twoPasses();
  }
  expect(delivered()).toEqual(["summary"]);
});

test("a failed read of RBAC keeps the powers that were known", async () => {
  const secret = await watching();
  secret.slot.power = "cluster-admin";
  await stage.passAfter();
  stage.before("grants", () => "failed");
  await stage.passAfter();
  expect(stage.recordOf(secret).context.powers[0]).toBe("cluster-admin");
});

test("a failed read of RBAC hides no escalation, even one that a request has seen", async () => {
  const secret = await watching();
  secret.slot.power = "cluster-admin";
  await stage.jobs.exempt(secret.slot, 7);
  stage.before("grants", () => "failed");
  await twoPasses();
  expect(eventsOf(secret, "escalation")).toHaveLength(1);
});

test("a pass that is slow to read the records does not repeat another's escalation", async () => {
  const secret = await watching();
  const { table } = stage;
  const { query } = table;
  // The whole of another pass runs while this one waits for its records.
  table.query = async function* (pk, range) {
    if (range.prefix.startsWith("token#")) {
      table.query = query;
      await new Promise(setImmediate);
      secret.slot.power = "cluster-admin";
      await stage.passAfter();
    }
    yield* query(pk, range);
  };
  await twoPasses();
  expect(delivered()).toEqual(["summary", "escalation"]);
});

test("each copy is one exposure, even across a failed read", async () => {
  const secret = await watching();
  secret.slot.copies.add("settings");
  await twoPasses();
  stage.before("custom kinds", () => "failed");
  await twoPasses();
  secret.slot.copies.add("backup");
  await twoPasses();
  expect(eventsOf(secret, "exposure").map(({ evidence }) => evidence.place)).toEqual([
    "ConfigMap ci/settings (data.token)",
    "ConfigMap ci/backup (data.token)",
  ]);
});

test("an exemption that runs out is told once, and not before its last day has ended", async () => {
  const secret = await watching();
  await stage.jobs.exempt(secret.slot, 1);
  await stage.passAfter();
  await stage.passAfter(1);
  expect(eventsOf(secret, "exemption-lifted")).toEqual([]);
  await twoPasses(1);
  expect(eventsOf(secret, "exemption-lifted")).toMatchObject([{ evidence: { ranOut: "command" } }]);
});

test("an exemption by exempt that runs out before any pass has seen it is told too", async () => {
  const secret = await watching();
  await stage.jobs.exempt(secret.slot, 0);
  await twoPasses(1);
  expect(eventsOf(secret, "exemption-lifted")).toMatchObject([{ evidence: { ranOut: "command" } }]);
});

test("an exemption that was lifted on its last day does not also run out", async () => {
  const secret = await watching();
  await stage.jobs.exempt(secret.slot, 0);
  await stage.passAfter();
  await stage.jobs.exempt(secret.slot, null);
  await stage.passAfter(1);
  expect(eventsOf(secret, "exemption-lifted")).toHaveLength(1);
});

test.each(["forever", "2026-06-30"])(
  "an exemption that was renewed until %s does not run out",
  async (until) => {
    const secret = await watching(() => busyToken({ keepUntil: stage.cluster.daysFromNow(0) }));
    stage.cluster.patch(secret, { keepUntil: until });
    await stage.passAfter(1);
    expect(eventsOf(secret, "exemption-lifted")).toEqual([]);
  },
);

test("an entry of the policy runs out only if no other has taken its place", async () => {
  const until = (day) => ({ exempt: [{ name: "token-0", until: day }] });
  const secret = await watching(busyToken, until("2026-01-05"));
  stage.settings = { ...stage.settings, ...until("2026-01-07") };
  await stage.passAfter(1);
  stage.settings = { ...stage.settings, exempt: [] };
  await stage.passAfter(2);
  expect(eventsOf(secret, "exemption-lifted")).toMatchObject([{ evidence: { until: "2026-01-07" } }]);
});

test("a use of an unused token is one awakening", async () => {
  const secret = await watching(idleToken);
  for (const days of [1, 1]) {
    stage.cluster.advance(days * DAY);
    stage.cluster.use(secret);
    await twoPasses();
  }
  expect(eventsOf(secret, "awakening")).toMatchObject([{ evidence: { idleDays: "201" } }]);
});

test("a pushed log brings the awakening with no pass, and the label does not repeat it", async () => {
  const secret = await watching(idleToken);
  await stage.jobs.audit(secret);
  expect(delivered()).toEqual(["summary", "awakening"]);
  stage.cluster.use(secret);
  await stage.passAfter();
  expect(delivered()).toEqual(["summary", "awakening"]);
});

test("turning the audit log off and on again does not repeat an awakening", async () => {
  const secret = await watching(idleToken);
  await stage.jobs.audit(secret);
  for (const audit of ["off", "auto"]) {
    stage.settings = { ...stage.settings, audit };
    await stage.passAfter();
  }
  expect(eventsOf(secret, "awakening")).toHaveLength(1);
});

test("a use after a restore is no awakening", async () => {
  const secret = await watching(idleToken);
  stage.settings = { ...stage.settings, mode: "enforce" };
  await stage.passAfter();
  stage.cluster.relabel(secret, null);
  stage.cluster.use(secret);
  await stage.passAfter(1);
  useMonthly(secret);
  await stage.passAfter();
  expect(stage.historyOf(secret)).toEqual(["invalidation", "restore"]);
});

test("a refused try is no awakening", async () => {
  const secret = await watching(idleToken);
  stage.cluster.relabel(secret, stage.cluster.daysFromNow(0));
  stage.cluster.advance(DAY);
  stage.cluster.use(secret);
  await stage.passAfter();
  expect(stage.historyOf(secret)).toEqual(["adoption", "lockout"]);
});

test("a gap between two passes is no awakening", async () => {
  const secret = await watching();
  useMonthly(secret);
  await stage.passAfter();
  expect(stage.historyOf(secret)).toEqual([]);
});

test("a use is no awakening while tracking is too young to call the token unused", async () => {
  const secret = await watching(() => {
    stage.cluster.trackingSince = stage.cluster.daysFromNow(-10);
    return idleToken();
  });
  stage.cluster.use(secret);
  await stage.passAfter();
  expect(stage.historyOf(secret)).toEqual([]);
});

test("a use after the quiet period of a mark is no awakening", async () => {
  const secret = await watching();
  await stage.jobs.retire(secret.slot, 7);
  await stage.passAfter(10);
  stage.cluster.use(secret);
  await stage.passAfter();
  expect(eventsOf(secret, "awakening")).toEqual([]);
});

test("a use is no awakening under a policy by which the token was not unused", async () => {
  const secret = await watching(idleToken);
  stage.settings = { ...stage.settings, unusedFor: 300 };
  stage.cluster.use(secret);
  await stage.passAfter();
  expect(stage.historyOf(secret)).toEqual([]);
});

test("a quiet pass writes no record, whatever has been told of its token", async () => {
  const secret = await watching(() => stage.unusedToken({ keepUntil: stage.cluster.daysFromNow(90) }));
  secret.slot.power = "cluster-admin";
  secret.slot.copies.add("settings");
  await stage.passAfter();
  const { version } = stage.recordOf(secret);
  await twoPasses(1);
  expect(stage.recordOf(secret).version).toBe(version);
});

test.each([{ types: ["lockout"] }, { minSeverity: "high" }])(
  "a channel that filters notices out has not been told: %j",
  async (filter) => {
    stage = new Stage({ noticeFor: 7, notify: [{ slack: "env:SECURITY", ...filter }] });
    const secret = stage.unusedToken();
    stage.installation.down.add(LISTENERS);
    for (const days of [0, 8]) await stage.passAfter(days);
    expect(secret.invalidSince).toBeNull();
    stage.installation.down.clear();
    stage.installation.down.add("env:SECURITY");
    for (const days of [0, 8]) await stage.passAfter(days);
    expect(stage.historyOf(secret)).toEqual(["notice", "invalidation"]);
  },
);

test("a channel gets a notice whose severity is just its least", async () => {
  stage = new Stage({ noticeFor: 7, notify: [{ slack: "env:SECURITY", minSeverity: "high" }] });
  const secret = stage.unusedToken();
  secret.slot.power = "cluster-admin";
  stage.installation.down.add(EVENT_BUS);
  for (const days of [0, 8]) await stage.passAfter(days);
  expect(stage.historyOf(secret)).toEqual(["notice", "invalidation"]);
});
