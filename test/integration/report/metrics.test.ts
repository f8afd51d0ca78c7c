import { spawnSync } from "node:child_process";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { reportMetrics } from "../../../functions/render/prometheus.ts";
import { tokenReaper } from "../../sandbox/command.ts";
import { handlerOutput } from "../../sandbox/deployment.ts";
import { commandOn } from "../../sandbox/scanner.ts";
import { aws, cluster, deployment, passOn, plane, seed, useEksCluster } from "../../sandbox/setup.ts";
import { day, unusedToken } from "../../sandbox/tokens.ts";
import { needs } from "../../sandbox/tools/needs.ts";
import { promtoolProgram } from "../../sandbox/tools/promtool.ts";

const RBAC = "rbac.authorization.k8s.io";
const ODD_OWNER = 'a "b" \\ c\n} 7 \u001b[31mé';
const withPromtool = await needs(promtoolProgram());

useEksCluster({ deploy: "mode: report" });

beforeAll(() =>
  plane.apply({
    apiVersion: `${RBAC}/v1`,
    kind: "ClusterRoleBinding",
    metadata: { name: "root" },
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", namespace: "ops", name: "root" }],
  }),
);

const KEPT = { "token-reaper/keep-until": day(30), "token-reaper/keep-reason": "Jenkins" };
const plant = () =>
  seed.tokens([
    unusedToken("ops/root", { serviceAccount: "root" }),
    unusedToken("ci/a", { labels: { team: "delivery" } }),
    unusedToken("ci/b", { labels: { team: "delivery" } }),
    unusedToken("ci/kept", { labels: { team: "delivery" }, annotations: KEPT }),
  ]);

/** The samples of each gauge, once promtool has accepted the text. */
async function checked(text: string) {
  const run = spawnSync(await promtoolProgram(), ["check", "metrics"], { input: text, encoding: "utf8" });
  expect(run).toMatchObject({ status: 0, stdout: "", stderr: "" });
  const samples = [...text.matchAll(/^token_reaper_(\w+)(.*) (\S+)$/gm)];
  // promtool does not look for a series that comes twice.
  expect(new Set(samples.map(([, name, labels]) => name + labels)).size).toBe(samples.length);
  return (wanted: string) =>
    samples
      .filter(([, name]) => name === wanted)
      .map(([, , labels, value]) => ({
        ...Object.fromEntries(
          [...labels.matchAll(/(\w+)=("(?:\\.|[^"])*")/g)].map(([, key, one]) => [key, JSON.parse(one)]),
        ),
        value: Number(value.replace("Inf", "Infinity")),
      }));
}
const aboveZero = (samples) => samples.filter(({ value }) => value > 0);
const written = (metric: string) => handlerOutput.flatMap((line) => JSON.parse(line)[metric] ?? []);

describe("status --output prometheus", withPromtool, () => {
  test("counts a deployment's tokens, and a team's", async () => {
    await plant();
    await passOn(0);
    const status = async (...flags: string[]) =>
      checked(
        (await tokenReaper(["status", "--api", deployment.apiUrl, "-o", "prometheus", ...flags])).stdout,
      );
    const ofDelivery = [
      { cluster: "prod", owner: "delivery", disposition: "unjustified", severity: "low", value: 2 },
      { cluster: "prod", owner: "delivery", disposition: "justified", severity: "low", value: 1 },
    ];
    const fleet = await status();
    expect(aboveZero(fleet("tokens"))).toMatchObject([
      { disposition: "unjustified", severity: "critical", value: 1 },
      ...ofDelivery,
    ]);
    expect(fleet("last_complete_pass_age_seconds")[0].value).toBeLessThan(3600);

    const team = await status("--owner", "delivery");
    expect(aboveZero(team("tokens"))).toMatchObject(ofDelivery.toReversed());
    expect(team("tokens")).toHaveLength(12);
    expect(team("clusters")).toEqual([{ scope_owner: "delivery", value: 1 }]);
  });

  test("gives a clean cluster zeros, and its age, from a state folder", async () => {
    const command = await commandOn(plane.kubeconfig());
    await command.apply("mode: report");
    const gauge = await checked((await command.run(["status", "-o", "prometheus"], { day: 3 })).stdout);
    expect(gauge("tokens").map(({ value }) => value)).toEqual(Array(12).fill(0));
    expect(gauge("stale_workloads").map(({ value }) => value)).toEqual([0, 0, 0]);
    expect(aboveZero(gauge("blind_spots"))).toMatchObject([{ kind: "too-old" }, { kind: "audit-log" }]);
    expect(gauge("last_complete_pass_age_seconds")[0].value / 86_400).toBeCloseTo(3, 1);
  });

  test("keeps users' text and namesakes apart, and never shows an unread cluster as clean or fresh", async () => {
    await plant();
    await passOn(0);
    const report = (await deployment.request("GET", "/report?format=json")).body;
    const [read] = report.clusters;
    const clusters = [
      {
        ...read,
        tokens: [{ ...read.tokens[0], owner: ODD_OWNER }],
        stale: [{ owner: "logs", state: "expired" }],
      },
      { ...read, id: "other", mode: null, lastCompleteAt: null, tokens: [] },
    ];
    const gauge = await checked(reportMetrics({ ...report, clusters }));
    expect(aboveZero(gauge("tokens"))).toMatchObject([{ owner: ODD_OWNER.replace("\u001b", "\\u001b") }]);
    expect(aboveZero(gauge("stale_workloads"))).toMatchObject([
      { owner: "logs", state: "expired", value: 1 },
    ]);
    expect(gauge("tokens").filter(({ cluster_id }) => cluster_id === "other")).toEqual([]);
    expect(gauge("last_complete_pass_age_seconds")[1]).toEqual({
      cluster: "prod",
      cluster_id: "other",
      value: Infinity,
    });
    expect((await checked(reportMetrics({ ...report, clusters: [] })))("clusters")).toEqual([{ value: 0 }]);
  });
});

describe("the deployment", () => {
  test("writes the fleet's counts once a pass has made some, and queues passes when it cannot", async () => {
    await plant();
    handlerOutput.length = 0;
    const { endpoint } = cluster;
    Object.assign(cluster, { status: "FAILED", endpoint: undefined });
    await passOn(0);
    Object.assign(cluster, { status: "ACTIVE", endpoint });
    await passOn(0);
    await passOn(0);
    expect(["UnjustifiedTokens", "CriticalTokens", "UncountedClusters"].map(written)).toEqual([
      [3],
      [1],
      [0, 1, 0],
    ]);

    const record = (await deployment.items()).find((item) => JSON.stringify(item).includes("lastCompleteAt"));
    const Item = { ...record, data: { S: "damaged" } };
    await deployment.dynamo.send(new PutItemCommand({ TableName: deployment.variables.TABLE_NAME, Item }));
    expect(await deployment.schedule()).toEqual({ queued: 1 });
    expect(handlerOutput.join()).toContain("the fleet's tokens could not be counted");
    expect(written("UnjustifiedTokens")).toEqual([3]);
  });

  test("counts a critical event of a pass, and one of the API that nobody accepts", async () => {
    await passOn(0);
    handlerOutput.length = 0;
    await plant();
    await passOn(0);
    await passOn(0);
    expect(written("CriticalEvents")).toEqual([1]);

    aws.eventBridge.failEntries(() => true);
    onTestFinished(() => aws.eventBridge.failEntries());
    await deployment.request("POST", "/tokens/ops/root/revoke", { reason: "leaked" });
    await deployment.request("POST", "/tokens/ops/root/restore");
    expect(written("CriticalEvents")).toEqual([1, 1]);
  });
});
