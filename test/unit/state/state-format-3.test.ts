import { readFileSync } from "node:fs";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { beforeEach, expect, test } from "vitest";
import { deployment, deployWith, useAws } from "../../sandbox/setup.ts";
import { contents, rewriteAll } from "./dumps.ts";

/** Written by the real handlers, with what this format adds. It is never regenerated. */
const DUMP = JSON.parse(readFileSync("test/fixtures/state-format-3.json", "utf8"));

const get = async (url: string) => (await deployment.request("GET", url)).body;

useAws();
beforeEach(async () => {
  const { dynamo, variables } = await deployWith();
  for (const Item of DUMP) await dynamo.send(new PutItemCommand({ TableName: variables.TABLE_NAME, Item }));
});

test("every item of format 3 opens, and writing it back loses nothing", async () => {
  expect(await rewriteAll(deployment.state, DUMP)).toBe(DUMP.length);
  expect(contents(await deployment.items())).toMatchObject(contents(DUMP));
});

test("and it means what it meant, in a table of another name", async () => {
  expect((await get("/tokens?cluster=prod")).items).toMatchObject([
    { name: "copied", reason: "copied", copies: [{ name: "settings" }] },
    { name: "leaked", cause: "revoked" },
    { name: "old", cause: "disuse" },
    { name: "failover", reason: "exempt", atRisk: true },
  ]);
  expect((await get("/clusters?cluster=prod")).items).toMatchObject([
    {
      departure: { how: "left", invalidated: 1 },
      paused: { reason: expect.stringContaining("is a copy of") },
    },
  ]);
  expect((await get("/tokens?cluster=staging")).items).toMatchObject([
    { name: "admin", severity: "critical", state: "unused" },
    { name: "kept", disposition: "justified" },
    { name: "marked", retirement: { from: "annotation" } },
  ]);
  expect((await get("/clusters?cluster=staging")).items).toMatchObject([{ leftovers: [{ name: "gone" }] }]);
  expect((await get("/fleet")).warnings).toHaveLength(1);
});
