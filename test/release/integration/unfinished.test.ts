import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { partition } from "es-toolkit";
import { beforeAll, describe, expect, test } from "vitest";
import { collect } from "../../../functions/domain/base/collections.ts";
import { qualified } from "../../../functions/domain/base/names.ts";
import { DAY, MINUTE } from "../../../functions/domain/base/time.ts";
import { plant } from "../../sandbox/seed/plant.ts";
import {
  aws,
  cluster,
  deployment,
  deployWith,
  plane,
  proxy,
  seed,
  useEksCluster,
} from "../../sandbox/setup.ts";
import { INVALID_SINCE, labels, secretPath } from "../../sandbox/tokens.ts";
import { pinnedReleases } from "../pinned.ts";
import { TEAMS, writeIn } from "../unfinished.ts";

// The budget allows seven invalidations and two deletions, and goes to the longest unused.
const INVALIDATED = ["a/due-1", "a/due-2", "a/due-3", "b/due-1", "b/due-2", "b/due-3", "c/due-1"];
const DELETED = ["a/expired-1", "a/expired-2"];
const NOTICED = ["a/new", "c/new"];
const UNANNOUNCED = ["exemption", "notice-voided"];
const each = <T>(names: string[], value: T) => Object.fromEntries(names.map((name) => [name, value]));
const HISTORY = {
  ...each(INVALIDATED, ["notice", "invalidation"]),
  ...each(DELETED, ["adoption", "notice", "deletion"]),
  ...each([...NOTICED, "c/due-2", "c/due-3"], ["notice"]),
  "b/expired-1": ["adoption", "notice"],
  "a/exempt": ["notice", "exemption", "notice-voided", "cleaner-warning"],
  "b/busy": [],
};

useEksCluster({ proxy: true, tokenController: false });
beforeAll(async () => {
  for (const team of TEAMS) await seed.namespace(team, { labels: { team } });
});

const tokenItems = (items) => items.filter(({ sk }) => sk.S.startsWith("token#"));
const recordsIn = (items) => tokenItems(items).map(({ data }) => JSON.parse(data.S));

/**
 * Puts back the cluster, the table and the queue as the release left them. The new server gives the Secrets other
 * resourceVersions, so an intent that named its Secret's current version gets the new one. Nothing else is changed.
 */
async function putBack({ policy, serviceAccounts, secrets, items, queue }): Promise<void> {
  const ofKind = (kind: string, objects) => objects.map((object) => ({ apiVersion: "v1", kind, ...object }));
  await plant(plane, "serviceaccounts", ofKind("ServiceAccount", serviceAccounts));
  await plant(plane, "secrets", ofKind("Secret", secrets));
  const { dynamo, variables } = await deployWith(policy);

  const copies = structuredClone(items);
  for (const { data } of tokenItems(copies)) {
    const record = JSON.parse(data.S);
    if (!record.intent) continue;
    const { metadata } = secrets.find(({ metadata }) => metadata.uid === record.uid) ?? {};
    const isCurrent = metadata?.resourceVersion === record.intent.resourceVersion;
    const planted = isCurrent && (await plane.get(secretPath(qualified(record))));
    // No Secret has version 1, whereas the old number could be the new one by chance.
    record.intent.resourceVersion = planted ? planted.metadata.resourceVersion : "1";
    data.S = JSON.stringify(record);
  }
  await Promise.all(
    copies.map((Item) => dynamo.send(new PutItemCommand({ TableName: variables.TABLE_NAME, Item }))),
  );
  for (const body of queue) aws.sqs.put(variables.QUEUE_URL, body);
}

/** The release's pass must have left the work that its name says, or finishing it would show nothing. */
function expectUnfinished(left): void {
  const records = recordsIn(left.items);
  expect(records.some(({ history }) => history.some(({ pending }) => pending))).toBe(true);
  if (left.name.includes("deadline"))
    expect(JSON.parse(left.queue[0]).place).toMatchObject({ pass: left.run });
  else {
    const hasLanded = (record) => left.writes.some((write) => write.endsWith(` ${qualified(record)}`));
    expect(new Set(records.filter(({ intent }) => intent).map(hasLanded))).toEqual(new Set([true, false]));
  }
}

describe.each(pinnedReleases())("$name", ({ list }) => {
  // An intent is still open after one minute. After 16, when SQS delivers a message again, it has lapsed.
  const cases = list("unfinished").flatMap((left) =>
    (left.name.includes("killed") ? [1, 16] : [1]).map((minutes) => [left.name, minutes, left]),
  );

  test.each(cases)("a pass that %s is finished by today's code %i min later", async (_, minutes, left) => {
    expectUnfinished(left);
    await putBack(left);
    deployment.setDay((Date.parse(left.at) + minutes * MINUTE - Date.now()) / DAY);
    expect(await deployment.drain()).toEqual({ messages: 1, failed: [] });

    const writes = () =>
      [...left.writes, ...proxy.requests.flatMap((request) => writeIn(request) ?? [])].sort();
    const eachOnce = [
      ...DELETED.map((name) => `DELETE ${name}`),
      ...INVALIDATED.map((name) => `PATCH ${name}`),
    ];
    expect(writes()).toEqual(eachOnce);
    const adopted = left.secrets.find(({ metadata }) => qualified(metadata) === "b/expired-1");
    expect(await labels(plane)).toEqual({
      ...each(INVALIDATED, left.at.slice(0, 10)),
      ...each([...NOTICED, "c/due-2", "c/due-3", "a/exempt", "b/busy"], null),
      "b/expired-1": adopted.metadata.labels[INVALID_SINCE],
    });
    const budgets = await collect(deployment.state.budgets.list(cluster.arn));
    expect(budgets.map(({ action, reservations }) => [action, Object.keys(reservations).length])).toEqual([
      ["delete", DELETED.length],
      ["invalidate", INVALIDATED.length],
    ]);

    const records = await collect(deployment.state.tokens.list(cluster.arn));
    const histories = Object.fromEntries(records.map((one) => [qualified(one), one.history]));
    expect(
      Object.fromEntries(records.map((one) => [qualified(one), one.history.map(({ type }) => type)])),
    ).toEqual(HISTORY);
    for (const before of recordsIn(left.items))
      expect(histories[qualified(before)].slice(0, before.history.length)).toMatchObject(
        before.history.map(({ pending: _, ...transition }) => transition),
      );
    expect(records.filter(({ intent }) => intent)).toEqual([]);

    const transitions = Object.values(histories).flat();
    const [summaries, events] = partition(
      deployment.events().map(({ detail }) => detail),
      ({ type }) => type === "summary",
    );
    expect(summaries).toHaveLength(1);
    expect(transitions.filter(({ pending }) => pending)).toEqual([]);
    expect([...left.delivered, ...events.map(({ id }) => id)].sort()).toEqual(
      transitions.flatMap(({ id, type }) => (UNANNOUNCED.includes(type) ? [] : [id])).sort(),
    );
    for (const { owner, token } of events) {
      const digests = deployment.messages().filter(({ attributes }) => attributes.owner === owner);
      expect(digests.map(({ message }) => message).join()).toContain(qualified(token));
    }

    // An intent does not name its pass, so the write that landed unrecorded is in the history but in no run's count.
    const changed = eachOnce.length + NOTICED.length - (left.name.includes("killed") ? 1 : 0);
    expect((await deployment.request("GET", `/runs/${left.run}`)).body).toMatchObject({
      status: "finished",
      clusters: [{ status: "complete", errors: [], changed }],
    });

    // The day's budget is spent, so the next pass finds nothing to write or to send.
    expect((await deployment.cron()).failed).toEqual([]);
    expect(writes()).toEqual(eachOnce);
    expect(deployment.events()).toHaveLength(events.length + summaries.length);
  });
});
