import { expect, test } from "vitest";
import { AwsError } from "../../sandbox/aws.ts";
import { aws, cluster, deployment, passOn, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, unusedToken } from "../../sandbox/tokens.ts";

useEksCluster({ deploy: "mode: enforce" });

const failSns = () =>
  aws.intercept(({ action }) => {
    if (action === "Publish") throw new AwsError("AuthorizationError", "not allowed", 403);
  });

test("each owner gets one digest for a pass, and none when nothing changed", async () => {
  const owned = (name, team) => unusedToken(name, { labels: { team } });
  await cluster.seed.tokens([
    owned("a/one", "web"),
    owned("b/two", "web"),
    owned("a/three", "data"),
    unusedToken("a/four"),
  ]);
  await passOn(0);
  await passOn(1);

  const digests = Object.fromEntries(
    deployment.messages().map((message) => [message.attributes.owner, message]),
  );
  expect(deployment.messages()).toHaveLength(3);
  expect(digests.web).toMatchObject({
    subject: "token-reaper: 2 changes in prod (111122223333/us-east-1), for web",
    attributes: { cluster: "prod", clusterId: cluster.arn, type: "digest" },
  });
  expect(digests.web.message.replace(/\s+/g, " ")).toContain(
    `b/two (low, no special power): no activity since ${day(-200)}. It will be invalidated on ${day(7)}. It will be deleted on ${day(38)}.`,
  );
  expect(digests.web.message).not.toContain("three");
  expect(digests["(none)"].message).toMatch(/a\/four.*Owner: no owner/s);

  expect(deployment.events()).toHaveLength(5);
  expect(deployment.events().find(({ detail }) => detail.token?.name === "three")).toMatchObject({
    source: "token-reaper",
    detailType: "notice",
    detail: {
      version: 1,
      id: expect.any(String),
      owner: "data",
      cluster: { id: cluster.arn, name: "prod" },
      evidence: { invalidateOn: day(7) },
    },
  });
});

test("a notice that SNS refused is sent by the next pass under the same id, and the invalidation waits for it", async () => {
  await cluster.seed.token(unusedToken("ci/old"));
  const mend = failSns();
  await passOn(0);
  await passOn(8);
  expect((await deployment.request("GET", "/clusters")).body.items).toMatchObject([
    { status: "partial", errors: [{ message: expect.stringContaining("could not publish to SNS") }] },
  ]);
  mend();
  await passOn(10);
  await passOn(16);
  expect(await labels(cluster.controlPlane)).toEqual({ "ci/old": null });
  expect(deployment.messages()).toHaveLength(1);
  expect(deployment.messages()[0].message.replace(/\s+/g, " ")).toContain(
    `It will be invalidated on ${day(17)}`,
  );
  const notices = deployment.events().filter(({ detailType }) => detailType === "notice");
  expect(new Set(notices.map(({ detail }) => detail.id)).size).toBe(1);
  await passOn(17);
  expect(await labels(cluster.controlPlane)).toEqual({ "ci/old": day(17) });
});

test("an event that EventBridge refuses inside a 200 holds up only its own token", async () => {
  await cluster.seed.tokens([unusedToken("ci/taken"), unusedToken("ci/refused")]);
  aws.eventBridge.failEntries(({ detail }) => detail.token?.name === "refused");
  await passOn(0);
  aws.eventBridge.failEntries();
  await passOn(7);
  expect(await labels(cluster.controlPlane)).toEqual({ "ci/taken": day(7), "ci/refused": null });
  expect(
    deployment
      .events()
      .map(({ detailType, detail }) => `${detailType} ${detail.token?.name ?? "prod"}`)
      .sort(),
  ).toEqual(["invalidation taken", "notice refused", "notice taken", "summary prod"]);
});

test("a deletion's notification outlives its Secret and a failed publish", async () => {
  deployment.setPolicy("mode: enforce\nnoticeFor: 0d");
  await cluster.seed.token(unusedToken("ci/old", { invalidSince: day(-60) }));
  const mend = failSns();
  await passOn(0);
  mend();
  expect(await labels(cluster.controlPlane)).toEqual({});
  await passOn(0);
  await passOn(0);
  expect(deployment.messages()).toMatchObject([{ message: expect.stringMatching(/Deleted\n {2}- ci\/old/) }]);
});

test("a lockout has a message of its own, with both commands", async () => {
  await cluster.seed.tokens([
    unusedToken("ci/locked", { invalidSince: day(-5), lastUsed: day(0), labels: { team: "web" } }),
    unusedToken("ci/other", { labels: { team: "web" } }),
  ]);
  await passOn(0);
  const [alert, digest] = deployment.messages();
  expect(alert).toMatchObject({
    subject: "token-reaper: lockout: ci/locked in prod (111122223333/us-east-1)",
    attributes: { owner: "web", type: "lockout" },
  });
  expect(alert.message).toContain(
    `  token-reaper restore ci/locked --api ${deployment.apiUrl} --cluster ${cluster.arn}\n`,
  );
  expect(alert.message).toContain(
    `  kubectl --context ${cluster.arn} -n ci label secret locked kubernetes.io/legacy-token-invalid-since-\n`,
  );
  expect(digest.attributes.type).toBe("digest");
});

test("a digest too long for one message comes in parts, and names every token", async () => {
  const names = Array.from({ length: 300 }, (_, i) => `ci/${"long-".repeat(40)}${i}`);
  await cluster.seed.tokens(
    names.map((name) => unusedToken(name)),
    { sign: false },
  );
  await passOn(0);
  const text = deployment.messages().map(({ message }) => message);
  expect(text).toHaveLength(2);
  expect(
    names.filter((name) => !text.join().includes(`${name} (`) && !text.join().includes(`${name}\n`)),
  ).toEqual([]);
});
