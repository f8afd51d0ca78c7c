import { expect, onTestFinished, test } from "vitest";
import { AwsError } from "../../sandbox/aws.ts";
import { tokenReaper } from "../../sandbox/command.ts";
import { aws, deployment, passOn, plane, seed, useEksCluster } from "../../sandbox/setup.ts";
import { day, labels, unusedToken } from "../../sandbox/tokens.ts";
import { startReceiver } from "./receiver.ts";

useEksCluster({ deploy: "mode: enforce" });

const ASKING = /^(ListSubscriptionsByTopic|GetSubscriptionAttributes|ListRules|ListTargetsByRule)$/;
const status = async () => (await deployment.request("GET", "/clusters")).body.items[0];
const plant = (...teams: string[]) =>
  seed.tokens(teams.map((team) => unusedToken(`ci/${team}`, { labels: { team } })));

test("with no channel and no subscriber, no notice runs and the pass says so, until someone subscribes", async () => {
  const topic = deployment.variables.TOPIC_ARN;
  aws.sns.unsubscribeAll(topic);
  await plant("web");
  for (const days of [0, 8]) await passOn(days);
  expect(await labels(plane)).toEqual({ "ci/web": null });
  expect(await status()).toMatchObject({
    status: "partial",
    lastCompleteAt: null,
    errors: [
      { message: expect.stringContaining("1 notice (web) did not start, because nobody would be told") },
    ],
  });
  expect(deployment.events().map(({ detailType }) => detailType)).toEqual(["summary"]);
  expect(JSON.stringify(deployment.messages())).not.toContain("ci/web");

  aws.sns.subscribe(topic, "web@example.com");
  await passOn(9);
  expect(await status()).toMatchObject({
    status: "complete",
    lastCompleteAt: expect.stringContaining(day(9)),
  });
  const before = aws.calls.length;
  for (const days of [15, 16]) await passOn(days);
  expect(await labels(plane)).toEqual({ "ci/web": day(16) });
  expect(aws.calls.slice(before).filter(({ action }) => ASKING.test(action))).toEqual([]);
});

test("only a subscriber, rule or channel that would get that very notice lets it run", async () => {
  const { TOPIC_ARN: topic, EVENT_BUS: bus } = deployment.variables;
  const heard = ["filtered", "ruled", "slack"];
  const unheard = ["pending", "lockouts", "body", "disabled", "idle", "archived", "deletions", "elsewhere"];
  await plant(...heard, ...unheard);
  aws.sns.unsubscribeAll(topic);
  aws.sns.subscribe(topic, "a@example.com", { filter: { owner: ["filtered"], type: ["digest"] } });
  aws.sns.subscribe(topic, "b@example.com", { confirmed: false });
  aws.sns.subscribe(topic, "c@example.com", { filter: { owner: ["lockouts"], type: ["lockout"] } });
  aws.sns.subscribe(topic, "d@example.com", { filter: { owner: ["body"] }, scope: "MessageBody" });
  const of = (owner: string) => ({ source: ["token-reaper"], detail: { owner: [owner] } });
  aws.eventBridge.putRule(bus, of("disabled"), { State: "DISABLED" });
  aws.eventBridge.putRule(bus, of("idle"), { Targets: [] });
  aws.eventBridge.putRule(bus, of("archived"), { ManagedBy: "prod.vhs.events.aws.internal" });
  aws.eventBridge.putRule(bus, { ...of("deletions"), "detail-type": ["deletion"] });
  aws.eventBridge.putRule("default", of("elsewhere"));
  aws.eventBridge.putRule(bus, { ...of("ruled"), "detail-type": ["notice"] });
  aws.ssm.parameters.set("/token-reaper/slack", (await startReceiver()).url);
  deployment.setPolicy('mode: enforce\nnotify: [{ owner: slack, slack: "ssm:/token-reaper/slack" }]');

  for (const days of [0, 7]) await passOn(days);
  expect(await labels(plane)).toEqual(
    Object.fromEntries(
      [...heard, ...unheard].map((team) => [`ci/${team}`, heard.includes(team) ? day(7) : null]),
    ),
  );
});

test("where the subscriptions cannot be read, the notice waits and the last complete pass stays as it was", async () => {
  await passOn(0);
  await plant("web");
  onTestFinished(
    aws.intercept(({ action }) => {
      if (action === "GetSubscriptionAttributes")
        throw new AwsError("AuthorizationError", "not allowed", 403);
    }),
  );
  for (const days of [1, 9]) await passOn(days);
  expect(await labels(plane)).toEqual({ "ci/web": null });
  expect(await status()).toMatchObject({
    status: "partial",
    lastCompleteAt: expect.stringContaining(day(0)),
    errors: [
      {
        message: expect.stringMatching(
          /not known that anyone would be told: could not read the subscription .*not allowed/,
        ),
      },
    ],
  });
});

test("doctor judges the listeners as a pass does", async () => {
  const { TOPIC_ARN: topic, EVENT_BUS: bus } = deployment.variables;
  const verdict = async () => {
    const { checks } = (await tokenReaper(["doctor", "--api", deployment.apiUrl, "-o", "json"])).json();
    const { status, detail } = checks.find(({ check }) => check === "notifications");
    return `${status}: ${detail}`;
  };
  aws.sns.unsubscribeAll(topic);
  aws.sns.subscribe(topic, "web@example.com", { filter: { owner: ["web"] } });
  expect(await verdict()).toMatch(/^warning: every subscription to the topic has a filter/);
  aws.sns.unsubscribeAll(topic);
  aws.eventBridge.putRule(bus, { source: ["token-reaper"] });
  expect(await verdict()).toMatch(/^warning: a rule on the bus gets every notice/);
});
