import { afterEach, expect, test } from "vitest";
import { withSession } from "../../functions/jobs/base/session.ts";
import { restoreToken } from "../../functions/jobs/requests/change-token.ts";
import { SCAN } from "./invocations.ts";
import { Stage } from "./stage.ts";
import { DAY, MINUTE, SECOND } from "./world/calendar.ts";
import { NAMESPACES } from "./world/cluster.ts";

let stage: Stage;

afterEach(() => expect(stage.oracle.violations).toEqual([]));

test("a pass that the table holds up for minutes does not write on the references it read before", async () => {
  stage = new Stage();
  const secret = stage.unusedToken();
  stage.before("put budget", () => {
    secret.slot.referenced = "by a workload";
    stage.cluster.advance(3 * MINUTE);
  });
  await stage.passAfter();
  expect(secret.invalidSince).toBeNull();
  expect(stage.recordOf(secret)).toMatchObject({ intent: null, held: { reason: "write-refused" } });
});

test("a reservation in one day's budget is not spent on the next", async () => {
  stage = new Stage({ budget: { invalidationsPerDay: 1 } });
  const { cluster } = stage;
  const secrets = [stage.unusedToken(), stage.unusedToken()];
  cluster.advance(DAY - (cluster.now % DAY) - SECOND);
  stage.before("put budget", () => cluster.advance(2 * SECOND));
  await stage.passAfter();
  await stage.passAfter();
  expect(secrets.filter(({ invalidSince }) => invalidSince !== null)).toHaveLength(1);
});

test("a refusal does not give back a reservation that the token has already used that day", async () => {
  stage = new Stage({ budget: { invalidationsPerDay: 1 } });
  const [first, second] = [stage.unusedToken(), stage.unusedToken()];
  await stage.passAfter();
  stage.cluster.relabel(first, "true");
  stage.before("send", () => "failed");
  await stage.passAfter();
  expect(second.invalidSince).toBeNull();
});

test("a message that comes again days later reads the references afresh before it deletes", async () => {
  stage = new Stage({ deleteAfter: 1 });
  const secret = stage.unusedToken();
  const rest = {
    ...SCAN,
    checkpoint: { pass: "a-pass", referencesReadTo: "ci", findingsUpdatedTo: "", errors: [] },
  };
  await stage.jobs.message({ ...SCAN, run: "a-pass" });
  secret.slot.referenced = "by a workload";
  stage.cluster.advance(3 * DAY);
  await stage.jobs.message(rest);
  expect(stage.cluster.secrets()).toEqual([secret]);
});

test("a slow read does not expire an intent whose write landed meanwhile, so a revoked token is never deleted", async () => {
  stage = new Stage();
  const secret = stage.unusedToken();
  stage.before("send", () => "late");
  await stage.jobs.revoke(secret.slot);
  stage.before("accounts", () => stage.cluster.advance(11 * MINUTE));
  await stage.jobs.message({ ...SCAN, dryRun: true });
  await stage.passAfter();
  await stage.passAfter(60);
  expect(stage.historyOf(secret)).toEqual(["revocation"]);
  expect(stage.cluster.secrets()).toEqual([secret]);
});

test("a backdated label that is taken for our lost write still waits a full invalid period", async () => {
  stage = new Stage();
  const secret = stage.unusedToken();
  stage.crashBefore("send");
  await stage.passAfter();
  stage.cluster.advance(40 * DAY);
  stage.cluster.relabel(secret, stage.cluster.daysFromNow(-40));
  await stage.passAfter();
  await stage.passAfter(30);
  expect(stage.cluster.secrets()).toEqual([secret]);
  await stage.passAfter(1);
  expect(stage.cluster.secrets()).toEqual([]);
});

test("a restore by hand that is taken for our lost one counts from the day that we see it", async () => {
  stage = new Stage();
  const secret = stage.unusedToken();
  await stage.passAfter();
  stage.crashBefore("send");
  await stage.jobs.restore(secret.slot);
  stage.cluster.advance(101 * DAY);
  stage.cluster.relabel(secret, null);
  await stage.passAfter();
  expect(secret.invalidSince).toBeNull();
  expect(stage.historyOf(secret)).toEqual(["invalidation", "restore"]);
});

test("a label that an old server ignored starts its invalid period at the upgrade", async () => {
  stage = new Stage();
  const secret = stage.unusedToken({ invalidSince: stage.cluster.daysFromNow(-60) });
  stage.cluster.minor = 28;
  await stage.passAfter();
  stage.cluster.minor = 29;
  await stage.passAfter(1);
  await stage.passAfter(30);
  expect(stage.cluster.secrets()).toEqual([secret]);
  await stage.passAfter(1);
  expect(stage.cluster.secrets()).toEqual([]);
});

test("a Secret that goes while its revocation is unconfirmed is not offered for re-creation", async () => {
  stage = new Stage();
  const secret = stage.unusedToken();
  const { namespace, name } = secret.slot;
  stage.before("send", () => "lost");
  await stage.jobs.revoke(secret.slot);
  stage.cluster.remove(secret);
  const refusal = await stage.run("restore", (ports) =>
    withSession(ports, ports.target, "operator", (session) =>
      restoreToken(session, { namespace, name }),
    ).catch(String),
  );
  expect(refusal).toContain("creating it again would make the leaked token work");
  expect(stage.historyOf(secret)).toEqual(["revocation", "gone"]);
});

test("a deletion that beats a restore is in the history, even where a finalizer holds the Secret", async () => {
  stage = new Stage();
  const secret = stage.unusedToken({ finalizer: true });
  await stage.passAfter();
  stage.crashBefore("answer");
  await stage.passAfter(31);
  stage.before("send", () => stage.cluster.advance(MINUTE));
  await stage.jobs.restore(secret.slot);
  expect(secret.terminating).toBe(true);
  expect(stage.historyOf(secret)).toEqual(["invalidation", "deletion"]);
});

test("two passes that choose different tokens for the last reservation do not both get it", async () => {
  stage = new Stage({ budget: { invalidationsPerDay: 1 } });
  const [, elsewhere] = NAMESPACES;
  const secrets = [stage.unusedToken(), stage.unusedToken({}, elsewhere)];
  stage.before("put budget", async () => {
    // It must not touch the record of the first token, which would stop the outer pass by itself.
    await stage.jobs.message({ ...SCAN, scope: { namespace: elsewhere } });
  });
  await stage.passAfter();
  stage.cluster.advance(MINUTE);
  expect(secrets.map(({ invalidSince }) => invalidSince)).toEqual([null, stage.cluster.daysFromNow(0)]);
});

test("a last-used date in the future does not silence the alert for a real try", async () => {
  stage = new Stage();
  const { cluster, oracle } = stage;
  const secret = stage.unusedToken({ lastUsed: "2999-01-01" });
  await stage.jobs.revoke(secret.slot);
  cluster.advance(DAY);
  cluster.use(secret);
  await stage.passAfter();
  await stage.passAfter();
  expect([...oracle.delivered.values()]).toMatchObject([
    { type: "revocation" },
    { type: "revoked-token-tried", evidence: { triedOn: cluster.daysFromNow(0) } },
    { type: "summary" },
  ]);
});

test("a revocation whose reply was lost stands, although someone has put the earlier label back", async () => {
  stage = new Stage();
  const secret = stage.unusedToken({ invalidSince: "true" });
  stage.before("send", () => "lost");
  await stage.jobs.revoke(secret.slot);
  stage.cluster.relabel(secret, "true");
  await stage.passAfter();
  await stage.passAfter(40);
  expect([secret.terminating, stage.recordOf(secret).invalidation.cause]).toEqual([false, "revoked"]);
});
