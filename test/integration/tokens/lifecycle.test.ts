import { expect, test } from "vitest";
import { handlerOutput } from "../../sandbox/deployment.ts";
import { aws, cluster, deployment, deployWith, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, secretPath, setLabel, unusedToken } from "../../sandbox/tokens.ts";

useEksCluster();

const explain = async (name: string) => (await deployment.request("GET", `/tokens/${name}`)).body;
const typesOf = async (name: string) => (await explain(name)).history.map(({ type }) => type);
async function passOn(days: number) {
  deployment.setDay(days);
  expect(await deployment.cron()).toEqual({ messages: 1, failed: [] });
}

test("the cron takes an unused token through notice, invalidation and deletion, each phase as its own identity", async () => {
  const { controlPlane: plane, seed } = cluster;
  await seed.tokens([unusedToken("ci/old"), unusedToken("ci/busy", { lastUsed: day(0) })]);
  await deployWith("mode: enforce");
  const before = plane.auditEvents().length;

  await passOn(0);
  expect((await explain("ci/old")).token).toMatchObject({
    reason: "notice-running",
    invalidateOn: day(7),
    deleteOn: day(38),
  });
  await passOn(6);
  expect(await labels(plane)).toEqual({ "ci/old": null, "ci/busy": null });
  await passOn(7);
  expect(await labels(plane)).toEqual({ "ci/old": day(7), "ci/busy": null });
  await passOn(37);
  expect(await labels(plane)).toEqual({ "ci/old": day(7), "ci/busy": null });
  await passOn(38);
  expect(await labels(plane)).toEqual({ "ci/busy": null });

  expect(await typesOf("ci/old")).toEqual(["notice", "invalidation", "deletion"]);
  expect(deployment.events().map(({ detailType }) => detailType)).toEqual([
    "summary",
    "notice",
    "invalidation",
    "deletion",
  ]);
  const ours = plane
    .auditEvents()
    .slice(before)
    .filter(({ userAgent }) => userAgent === "token-reaper");
  const whoDid = (...verbs: string[]) => [
    ...new Set(ours.filter(({ verb }) => verbs.includes(verb)).map(({ user }) => user.username)),
  ];
  expect(whoDid("get", "list")).toEqual(["system:serviceaccount:token-reaper:scanner"]);
  expect(whoDid("patch")).toEqual(["system:serviceaccount:token-reaper:invalidator"]);
  expect(whoDid("delete")).toEqual(["system:serviceaccount:token-reaper:deleter"]);
  expect(
    new Set(ours.filter(({ verb }) => verb === "create").map(({ objectRef }) => objectRef?.subresource)),
  ).toEqual(new Set(["token"]));
  expect((await deployment.request("GET", "/clusters")).body.items).toMatchObject([
    { name: "prod", status: "complete", errors: [] },
  ]);
});

test("a transition keeps who, when, why, the evidence and the policy's hash, for 400 days after the Secret is gone", async () => {
  await cluster.seed.token(unusedToken("ci/old"));
  await deployWith("mode: enforce\nnoticeFor: 0d");
  await passOn(0);
  expect((await deployment.items()).find(({ sk }) => sk.S.startsWith("token#"))).not.toHaveProperty(
    "expiresAt",
  );
  await passOn(31);

  const { history, policy } = await explain("ci/old");
  expect(history).toMatchObject([
    {
      type: "invalidation",
      by: "token-reaper",
      why: `no activity since ${day(-200)}`,
      policy: policy.hash,
      evidence: { lastUsed: day(-200), cause: "disuse" },
    },
    { type: "deletion", at: expect.stringContaining(day(31)), evidence: { invalidSince: day(0) } },
  ]);
  const item = (await deployment.items()).find(({ sk }) => sk.S.startsWith("token#"));
  expect(new Date(Number(item.expiresAt.N) * 1000).toISOString()).toContain(day(431));
});

test("a use during the notice voids it, and a later disuse needs a new one", async () => {
  const { token } = await cluster.seed.token(unusedToken("ci/quarterly"));
  await deployWith("mode: enforce");
  await passOn(0);
  expect(await cluster.controlPlane.statusFor(token)).toBe(200);

  // No pass sees the use while it is recent.
  await passOn(150);
  expect(await labels(cluster.controlPlane)).toEqual({ "ci/quarterly": null });
  expect(await typesOf("ci/quarterly")).toEqual(["notice", "awakening", "notice-voided", "notice"]);
});

test("a keep rule voids a notice", async () => {
  await cluster.seed.token(unusedToken("ci/kept"));
  const annotate = (value) =>
    cluster.controlPlane.patch(secretPath("ci/kept"), {
      metadata: { annotations: { "token-reaper/keep-until": value } },
    });
  await deployWith("mode: enforce");
  await passOn(0);
  await annotate("forever");
  await passOn(1);
  await annotate(null);
  await passOn(8);
  expect(await labels(cluster.controlPlane)).toEqual({ "ci/kept": null });
  expect((await explain("ci/kept")).token).toMatchObject({ reason: "notice-running", invalidateOn: day(15) });
});

test("time spent in report mode is no notice", async () => {
  await cluster.seed.token(unusedToken("ci/old"));
  await deployWith("mode: report");
  await passOn(0);
  expect(deployment.events()).toMatchObject([{ detailType: "summary" }]);
  deployment.setPolicy("mode: enforce");
  await passOn(30);
  expect(await labels(cluster.controlPlane)).toEqual({ "ci/old": null });
  expect(await typesOf("ci/old")).toEqual(["notice"]);
});

test("a last-used label that is removed or set back does not make a token unused", async () => {
  await cluster.seed.token(unusedToken("ci/busy", { lastUsed: day(-1) }));
  await deployWith("mode: enforce\nnoticeFor: 0d");
  await passOn(0);
  await setLabel(cluster.controlPlane, "ci/busy", null, "kubernetes.io/legacy-token-last-used");
  await passOn(1);
  expect((await explain("ci/busy")).token).toMatchObject({ reason: "recently-used", lastUsed: day(-1) });
});

test("a Secret created again after its deletion holds the same token, starts a new record and is reported", async () => {
  const { controlPlane: plane, seed } = cluster;
  const { token, uid } = await seed.token(unusedToken("ci/phoenix"));
  await deployWith("mode: enforce\nnoticeFor: 0d");
  await passOn(-31);
  await passOn(0);
  expect(await plane.statusFor(token)).toBe(401);

  const { manifest } = (await deployment.request("POST", "/tokens/ci/phoenix/restore")).body;
  await plane.apply(manifest);
  await expect
    .poll(async () => (await plane.get(secretPath("ci/phoenix"))).data?.token, { timeout: 60_000 })
    .toBe(btoa(token));
  await expect.poll(() => plane.statusFor(token), { timeout: 60_000 }).toBe(200);

  await passOn(0);
  const { token: view } = await explain("ci/phoenix");
  expect(view).toMatchObject({ recreated: true, state: "active" });
  expect(view.uid).not.toBe(uid);
  expect(deployment.events().find(({ detailType }) => detailType === "re-creation")).toMatchObject({
    detail: { evidence: { previousUid: uid } },
  });
});

test("a deletion that a finalizer holds is made once, and the record closes when the Secret goes", async () => {
  const plane = cluster.controlPlane;
  await cluster.seed.token(
    unusedToken("ci/held", { invalidSince: day(-60), metadata: { finalizers: ["example.com/hold"] } }),
  );
  await deployWith("mode: enforce\nnoticeFor: 0d");
  await passOn(0);
  await passOn(1);
  expect((await explain("ci/held")).token).toMatchObject({ state: "deleted", reason: "terminating" });
  await plane.patch(secretPath("ci/held"), { metadata: { finalizers: null } });
  await passOn(2);
  expect(await typesOf("ci/held")).toEqual(["adoption", "deletion"]);
  expect((await deployment.request("GET", "/tokens")).body.items).toEqual([]);
});

test("a pass with nothing to change writes no token, and never scans the table", async () => {
  await cluster.seed.tokens([
    unusedToken("ci/old"),
    unusedToken("ci/busy", { lastUsed: day(0) }),
    unusedToken("ci/manual", { kind: "manual" }),
  ]);
  await deployWith("mode: report\naudit: off");
  await passOn(0);
  const before = aws.calls.length;
  await passOn(3);
  const calls = aws.calls.slice(before).filter(({ service }) => service === "dynamodb");
  expect(calls.filter(({ action }) => action === "PutItem").map(({ input }) => input.Item.sk.S)).toEqual([
    "cluster#",
  ]);
  expect(new Set(calls.map(({ action }) => action))).toEqual(new Set(["GetItem", "Query", "PutItem"]));
});

test("a marker in a Secret's data and last-applied annotation reaches no log, message, answer or table item", async () => {
  const marker = "MARKER-7c1e9b";
  const annotations = {
    "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ stringData: { token: marker } }),
  };
  const { token } = await cluster.seed.token(
    unusedToken("ci/marked", {
      data: { extra: marker },
      annotations,
      metadata: { finalizers: ["example.com/hold"] },
    }),
  );
  await deployWith("mode: enforce");
  for (const days of [0, 7, 38]) await passOn(days);
  expect(await typesOf("ci/marked")).toEqual(["notice", "invalidation", "deletion"]);

  const answers = await Promise.all(
    ["/tokens/ci/marked", "/history", "/report"].map((url) => deployment.request("GET", url)),
  );
  const everything = JSON.stringify([
    handlerOutput,
    deployment.events(),
    deployment.messages(),
    answers,
    await deployment.items(),
  ]);
  expect(everything).toContain("marked");
  for (const secret of [marker, btoa(marker), token, btoa(token)]) expect(everything).not.toContain(secret);
});

test.each([
  ["not JSON", "{", "the queue message is not JSON"],
  ["of no known type", '{"type":"delete-everything"}', "type: Invalid"],
  ["with no ARN", '{"type":"scan","cluster":"prod"}', "cluster: expected an EKS cluster ARN"],
])(
  "a message that is %s fails with its cause and no stack, and the next one goes on",
  async (_, body, cause) => {
    await cluster.seed.token(unusedToken("ci/old"));
    await deployWith("mode: enforce\nnoticeFor: 0d");
    await deployment.schedule();
    const [good] = aws.sqs.take(deployment.variables.QUEUE_URL).Records;
    const before = handlerOutput.length;

    const bad = { ...good, messageId: "bad", body };
    expect(await deployment.reconcile({ Records: [bad] })).toEqual({
      batchItemFailures: [{ itemIdentifier: "bad" }],
    });
    expect(JSON.parse(handlerOutput[before])).toMatchObject({
      level: "ERROR",
      cause: expect.stringContaining(cause),
    });
    expect(handlerOutput[before]).not.toContain("stack");
    expect(await deployment.items()).toEqual([]);

    expect((await deployment.reconcile({ Records: [bad, good] })).batchItemFailures).toHaveLength(1);
    expect(await labels(cluster.controlPlane)).toEqual({ "ci/old": day(0) });
  },
);

test("a bad policy stops a function before it does anything", async () => {
  await deployWith("mode: enforce\nunusedfor: 5d");
  await expect(deployment.schedule()).rejects.toThrow(
    'line 2: unknown key "unusedfor"; did you mean unusedFor?',
  );
  expect(await deployment.drain()).toEqual({ messages: 0, failed: [] });
});

test("a message that SQS refuses inside a 200 fails the schedule", async () => {
  await deployWith();
  aws.sqs.failEntries(() => true);
  await expect(deployment.schedule()).rejects.toThrow("1 of 1 messages were not queued: InternalError");
  aws.sqs.failEntries();
});
