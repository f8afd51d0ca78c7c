import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { collect } from "../../../functions/domain/base/collections.ts";
import { AwsError } from "../../sandbox/aws.ts";
import { scratchPath, tokenReaper } from "../../sandbox/command.ts";
import { commandOn, ENFORCE_AT_ONCE } from "../../sandbox/scanner.ts";
import { aws, cluster, deployWith, passOn, plane, seed, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, unusedToken } from "../../sandbox/tokens.ts";
import { startReceiver } from "./receiver.ts";

useEksCluster();

const [OLD, NEW] = ["old", "new"].map((age) => `whsec_${btoa(`the ${age} key that only the receiver has`)}`);
const route = (keys: Record<string, string>, more = "") =>
  `{ ${more}${Object.entries(keys).map(([key, name]) => `${key}: "ssm:/token-reaper/${name}"`)} }`;
const enforcing = (...routes: string[]) => `mode: enforce\nnotify: [${routes}]`;
const HOOK = route({ webhook: "url", signingKey: "old" }, "types: [notice, invalidation], ");
const SLACK = route({ slack: "url" });

function store(parameters: Record<string, string>) {
  for (const [name, value] of Object.entries({ old: OLD, new: NEW, ...parameters }))
    aws.ssm.parameters.set(`/token-reaper/${name}`, value);
}
const plant = (...names: string[]) =>
  seed.tokens(names.map((team) => unusedToken(`ci/${team}`, { labels: { team } })));
const told = ({ accepted }) =>
  accepted.map(({ body }) => JSON.parse(body)).map(({ type, token }) => `${type} ${token.name}`);

test("only Slack's own ok starts a notice", async () => {
  const bodies = { json: '{"ok":false}', page: "<html>Sign in, ok?</html>", empty: "", real: "ok" };
  const teams = Object.keys(bodies);
  const { url } = await startReceiver(({ path }) => [200, bodies[path.slice(1)]]);
  store(Object.fromEntries(teams.map((team) => [team, `${url}/${team}`])));
  await plant(...teams);
  const policy = enforcing(...teams.map((team) => route({ slack: team }, `owner: ${team}, `)));
  const command = await commandOn(plane.kubeconfig());

  const { code, cluster: report } = await command.apply(policy);
  expect([code, report.status, report.lastCompleteAt]).toEqual([1, "partial", null]);
  expect(report.errors).toEqual(Array(3).fill({ message: expect.stringContaining('not with the "ok"') }));
  await command.apply(policy, { day: 7 });
  expect(await labels(plane)).toEqual({
    "ci/json": null,
    "ci/page": null,
    "ci/empty": null,
    "ci/real": day(7),
  });
});

test("a scan whose policy lacks notify does not use up a channel's notice", async () => {
  const slack = await startReceiver();
  store({ url: slack.url });
  await plant("web");
  const command = await commandOn(plane.kubeconfig());
  await command.apply("mode: enforce");

  for (const days of [8, 14]) await command.apply(enforcing(SLACK), { day: days });
  expect(await labels(plane)).toEqual({ "ci/web": null });
  expect(slack.accepted).toMatchObject([{ body: expect.stringContaining(`invalidated on ${day(15)}`) }]);
  await command.apply(enforcing(SLACK), { day: 15 });
  expect(await labels(plane)).toEqual({ "ci/web": day(15) });
});

test.each([400, 500])("an event that a webhook refuses with %i is the only one to wait", async (status) => {
  const hook = await startReceiver(({ body }) =>
    JSON.parse(body).token.name === "a" ? [status, ""] : undefined,
  );
  store({ url: hook.url });
  await seed.tokens(["a", "b", "c"].map((name) => unusedToken(`ci/${name}`)));
  await deployWith(enforcing(HOOK));
  for (const days of [0, 7]) await passOn(days);
  expect(await labels(plane)).toEqual({ "ci/a": null, "ci/b": day(7), "ci/c": day(7) });
  expect(told(hook)).toEqual(["notice b", "notice c", "invalidation b", "invalidation c"]);
});

test("a webhook's events are recorded one by one, and stop at the deadline", async () => {
  const recorded: number[] = [];
  const hook = await startReceiver(async () => {
    const tokens = await collect(deployment.state.tokens.list(cluster.arn));
    recorded.push(tokens.filter(({ notice }) => notice.deliveredAt).length);
    return undefined;
  });
  store({ url: hook.url });
  await seed.tokens(["a", "b", "c", "d"].map((name) => unusedToken(`ci/${name}`)));
  const deployment = await deployWith(enforcing(HOOK));
  await deployment.schedule();
  const message = aws.sqs.take(deployment.variables.QUEUE_URL, 1);
  await deployment.reconcile(message, () => (hook.accepted.length < 2 ? 900_000 : 1000));
  expect(told(hook)).toEqual(["notice a", "notice b"]);

  await deployment.drain();
  expect(told(hook)).toEqual(["notice a", "notice b", "notice c", "notice d"]);
  expect(recorded).toEqual([0, 1, 2, 3]);
});

test("two keys for one URL both sign", async () => {
  const hook = await startReceiver();
  store({ url: hook.url });
  await plant("web");
  await deployWith(enforcing(HOOK, HOOK.replace("/old", "/new")));
  await passOn(0);
  expect(hook.accepted).toHaveLength(1);
  const [{ body, headers }] = hook.accepted;
  for (const key of [OLD, NEW])
    expect(new Webhook(key).verify(body, headers)).toMatchObject({ type: "notice" });
});

test("a function and a command on one table take their turns at Slack from that table", async () => {
  const slack = await startReceiver();
  store({ url: slack.url });
  const deployment = await deployWith(enforcing(SLACK));
  const scanHere = async () =>
    tokenReaper([
      ...["scan", "--apply", "--eks", "--service-accounts", "--table", deployment.variables.TABLE_NAME],
      ...["--policy", await scratchPath(enforcing(SLACK))],
    ]);
  await plant("first");
  await passOn(0);
  expect(JSON.stringify(await deployment.items())).not.toContain(slack.url);

  for (const [name, pass] of Object.entries({ command: scanHere, function: () => passOn(0) })) {
    await plant(name);
    // As if other functions had taken the next turns.
    const [pace] = await collect(deployment.state.paces.list("fleet"));
    const nextAt = Date.now() + 3000;
    await deployment.state.paces.save("fleet", { ...pace, nextAt });
    await pass();
    expect(slack.accepted.at(-1).body).toContain(`ci/${name}`);
    // A timer may fire a moment early.
    expect(slack.accepted.at(-1).at).toBeGreaterThan(nextAt - 50);
    expect((await deployment.state.paces.get("fleet", pace.key)).nextAt).toBeGreaterThanOrEqual(
      nextAt + 1000,
    );
  }
});

test("when the state fails in the middle of a pass, the tokens that it invalidated are listed", async () => {
  await seed.tokens(
    Array.from({ length: 45 }, (_, i) => unusedToken(`ci/t${i}`)),
    { sign: false },
  );
  const deployment = await deployWith("");
  let outcomes = 0;
  // The table fails for good while the second batch of invalidations is being recorded.
  onTestFinished(
    aws.intercept(({ action, input }) => {
      if (action !== "PutItem") return;
      if (input.Item.data.S.includes('"type":"invalidation"')) outcomes++;
      if (outcomes > 25) throw new AwsError("AccessDeniedException", "no more writes");
    }),
  );
  const { code, stderr, json } = await tokenReaper([
    ...["scan", "--apply", "-o", "json", "--kubeconfig", plane.kubeconfig()],
    ...["--table", deployment.variables.TABLE_NAME, "--policy", await scratchPath(ENFORCE_AT_ONCE)],
  ]);
  const invalidated = Object.entries(await labels(plane)).flatMap(([name, label]) => (label ? name : []));
  expect(invalidated).toHaveLength(40);
  const [{ status, tokens }] = json().clusters;
  expect([code, status, stderr]).toEqual([1, "partial", expect.stringContaining("no more writes")]);
  expect(tokens.map(({ name, action, applied }) => `ci/${name} ${action} ${applied}`).sort()).toEqual(
    invalidated.map((name) => `${name} invalidate true`).sort(),
  );
});
