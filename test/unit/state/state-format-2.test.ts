import { readFileSync } from "node:fs";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { beforeEach, expect, test } from "vitest";
import { deployment, deployWith, useAws } from "../../sandbox/setup.ts";
import { contents, rewriteAll, underTodaysNames } from "./dumps.ts";

/** Written by the real handlers, with what this format adds. It is never regenerated. */
const DUMP = JSON.parse(readFileSync("test/fixtures/state-format-2.json", "utf8"));

const get = async (url: string) => (await deployment.request("GET", url)).body;

useAws();
beforeEach(async () => {
  const { dynamo, variables } = await deployWith();
  for (const Item of DUMP) await dynamo.send(new PutItemCommand({ TableName: variables.TABLE_NAME, Item }));
});

test("every item of format 2 opens, and writing it back loses nothing", async () => {
  // The item that holds the large policy opens as a part of its cluster's record.
  expect(await rewriteAll(deployment.state, DUMP)).toBe(DUMP.length - 1);
  expect(contents(await deployment.items())).toMatchObject(contents(underTodaysNames(DUMP)));
});

test("and it means what it meant", async () => {
  deployment.setDay((Date.parse("2027-01-02") - Date.now()) / 86_400_000);
  expect((await get("/tokens")).items).toMatchObject([
    { name: "justified", disposition: "justified", justification: { reason: "failover" } },
    { name: "leaked", state: "invalidated", cause: "revoked" },
    { name: "old", state: "invalidated", cause: "disuse" },
    {
      name: "replaced",
      whyUnjustified: expect.stringContaining("marked for retirement, but"),
      retirement: { quietForDays: 14 },
    },
    { name: "busy", disposition: "unjustified" },
    { name: "unsent", state: "unused", action: "notify" },
  ]);
  expect((await get("/clusters")).items).toMatchObject([{ status: "partial", tokensWithoutChannel: 1 }]);
  expect((await get("/clusters?namespace=delivery")).items).toMatchObject([{ status: "complete" }]);
});

test("its evidence says what this format did not record", async () => {
  deployment.setDay((Date.parse("2027-01-02") - Date.now()) / 86_400_000);
  const [cluster, ...tokens] = (await get("/evidence?from=2026-01-01&to=2027-01-02")).items;
  expect(cluster.policies).toEqual([]);
  expect(cluster.gaps[0]).toMatchObject({ kind: "before-records", to: null });
  expect(tokens[0]).toMatchObject({ name: "justified", unknown: ["powers"], atEnd: { status: "unknown" } });
});
