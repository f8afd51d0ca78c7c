import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { apiClient } from "../../../functions/adapters/api/api-client.ts";
import { deployedClusterChecks } from "../../../functions/domain/access/doctor/deployment-checks.ts";
import { HOUR } from "../../../functions/domain/base/time.ts";
import { blindSpotsOf, failsBlind, MAX_AGE } from "../../../functions/domain/report/blind-spots.ts";
import { reportCsv } from "../../../functions/render/csv.ts";
import { commandLine } from "../../../functions/render/shell-commands.ts";
import { cluster, kept, reportOf, token } from "../../fixtures/sample-report.ts";
import { listenOnLoopback } from "../../sandbox/loopback.ts";

const errors = [{ message: "a 403" }];
const PASSED = Date.parse(cluster("a").lastPassAt);

test.each([
  [{}, [], false],
  [{ status: "failed", errors }, ["unreadable"], true],
  [{ status: "partial", errors }, ["partial"], false],
  [{ status: "partial", errors, lastPassAt: null }, ["too-old"], true],
  [{ tokens: [token("t", 200, kept("tracking-too-young", "since today"))] }, ["use-unknown"], false],
  [{ audit: { logging: "off", via: "none", lastEventAt: null, fresh: false } }, ["audit-log"], false],
  [
    { paused: { since: "2026-01-01", by: "me", reason: "why" }, warnings: errors },
    ["paused", "warning"],
    false,
  ],
])("case %# has the right blind spots, and doctor agrees", (changes, kinds, isBlind) => {
  const one = cluster("a", changes as object);
  expect(one.blindSpots.map(({ kind }) => kind)).toEqual(kinds);
  expect(one.blindSpots.some(failsBlind)).toBe(isBlind);
  expect(
    deployedClusterChecks(one, "a", { url: "https://api.example.test", commandLine }).filter(
      ({ status }) => status !== "ok",
    ),
  ).toHaveLength(kinds.length);
});

test.each([
  ["deployment", 2.5, false],
  ["deployment", 3.1, true],
  ["command", 49, false],
  ["command", 51, true],
])("a %s's pass of %f hours ago is too old: %s", (source, hours, isTooOld) => {
  const spots = blindSpotsOf(cluster("a"), {
    now: PASSED + hours * HOUR,
    maxAge: MAX_AGE[source],
    trackingGap: null,
  });
  expect(spots.map(({ kind }) => kind)).toEqual(isTooOld ? ["too-old"] : []);
});

test("the CSV shows a blind spot", () => {
  const blindSpots = [{ kind: "too-old", message: "The last pass ended 60 days ago" }];
  expect(reportCsv(reportOf({ ...cluster("a"), blindSpots }))).toMatch(
    /\na,complete,error,.*60 days ago.*,too-old,/,
  );
});

test.each([
  ["leaves out a field", 200, { items: [{ ...cluster("a"), blindSpots: undefined }], next: null }],
  ["does not know a field", 400, { detail: "run: unknown field" }],
  ["does not know a route", 404, { detail: "there is no route GET /clusters" }],
])("a deployment that %s gets one error, which says to upgrade", async (_, status, body) => {
  const { port, stop } = await listenOnLoopback(
    createServer((_, response) => response.writeHead(status).end(JSON.stringify(body))),
  );
  onTestFinished(stop);
  await expect(apiClient(`http://127.0.0.1:${port}`).clusters({})).rejects.toThrow(
    "upgrade the deployment and the command",
  );
});
