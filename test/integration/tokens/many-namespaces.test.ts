import { setTimeout as sleep } from "node:timers/promises";
import { range } from "es-toolkit";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { statusReply } from "../../sandbox/proxy.ts";
import { commandOn } from "../../sandbox/scanner.ts";
import { podSpec } from "../../sandbox/seed/pods.ts";
import { command, plane, proxy, seed, useControlPlane } from "../../sandbox/setup.ts";
import { labels, unusedToken } from "../../sandbox/tokens.ts";

useControlPlane({ proxy: true });

const NAMESPACES = range(12).map((i) => `team-${i}`);
const MOUNT = { volumes: [{ name: "token", secret: { secretName: "token" } }] };
const KEPT = {
  "team-0/token": "referenced by Deployment/web",
  "team-1/token": "referenced by Deployment/batch, which has zero replicas",
  "team-2/token": "referenced by ServiceAccount/token (annotation sso)",
  "team-3/token": "referenced by Secret/dockercfg (ownerReferences), which would be deleted with it",
};

const SKIP_OTHER_PODS = { policy: "references: { skip: [Pod.] }" };

const kept = (tokens) =>
  Object.fromEntries(
    Object.entries(tokens).flatMap(([name, { reason, detail }]) =>
      reason === "referenced" ? [[name, detail]] : [],
    ),
  );
const readsOfOneNamespace = () => proxy.requests.filter(({ path }) => path.includes("/namespaces/team-"));

// Every token has the same name, so a reference that counted in the wrong namespace would show.
beforeEach(async () => {
  const tokens = await seed.tokens(NAMESPACES.map((namespace) => unusedToken(`${namespace}/token`)));
  // Only the pod names the token, as when admission has added it.
  const { replicaSet } = await seed.deployment({ namespace: "team-0", name: "web", pods: ["web-1"] });
  await seed.pods([{ namespace: "team-0", name: "web-1", owner: replicaSet, spec: MOUNT }]);
  await seed.deployment({ namespace: "team-1", name: "batch", pods: [], spec: MOUNT });
  await plane.patch("/api/v1/namespaces/team-2/serviceaccounts/token", {
    metadata: { annotations: { sso: "token" } },
  });
  const ownerReferences = [{ apiVersion: "v1", kind: "Secret", name: "token", uid: tokens[3].uid }];
  await plane.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { namespace: "team-3", name: "dockercfg", ownerReferences },
  });
});

test("a report reads no namespace by itself, and finds what those reads would", async () => {
  const whole = await command.scan();
  expect(readsOfOneNamespace()).toEqual([]);
  expect(kept(whole.tokens)).toEqual(KEPT);
  const lists = proxy.requests.map(({ path }) => path).filter((path) => /\/(pods|deployments)$/.test(path));
  expect(lists.sort()).toEqual(["/api/v1/pods", "/apis/apps/v1/deployments"]);

  proxy.intercept(({ path }) => (path === "/api/v1/pods" ? statusReply(403, "Forbidden") : undefined));
  const oneByOne = await (await commandOn(proxy.kubeconfig())).scan(SKIP_OTHER_PODS);
  expect(readsOfOneNamespace()).not.toEqual([]);
  expect([oneByOne.code, oneByOne.tokens]).toEqual([0, whole.tokens]);
});

test("where the cluster's pods cannot be listed, any may hold a copy; with those skipped, only the namespace that fails too is held", async () => {
  const broken = ["/api/v1/pods", "/api/v1/namespaces/team-5/pods"];
  proxy.intercept(({ path }) => (broken.includes(path) ? statusReply(403, "Forbidden") : undefined));
  expect((await command.scan()).reasons["team-6/token"]).toBe("references-unknown");
  const { reasons, cluster } = await command.scan(SKIP_OTHER_PODS);
  expect([cluster.status, reasons["team-5/token"], reasons["team-6/token"]]).toEqual([
    "partial",
    "references-unknown",
    "unused",
  ]);
});

const LATE = {
  "team-4/token": "referenced",
  "team-5/token": "referenced",
  "team-6/token": "referenced",
  "team-7/token": "exempt",
};

let cleanUp: () => Promise<unknown>;

async function addLateKeepers(): Promise<void> {
  const cronJobs = "/apis/batch/v1/namespaces/team-5/cronjobs";
  const keepUntil = (value: string | null) =>
    plane.patch("/api/v1/namespaces/team-7", {
      metadata: { annotations: { "token-reaper/keep-until": value } },
    });
  const template = { spec: { ...podSpec({ spec: MOUNT }), restartPolicy: "Never" } };
  await seed.pods([{ namespace: "team-4", name: "late", spec: MOUNT }]);
  await plane.create(cronJobs, {
    metadata: { name: "late" },
    spec: { schedule: "@yearly", jobTemplate: { spec: { template } } },
  });
  await plane.patch("/api/v1/namespaces/team-6/serviceaccounts/token", {
    metadata: { annotations: { sso: "token" } },
  });
  await keepUntil("forever");
  cleanUp = () =>
    Promise.all([plane.remove("/api/v1/namespaces/team-4/pods"), plane.remove(cronJobs), keepUntil(null)]);
}

test.each([
  ["the whole cluster", [], {}],
  [
    "each namespace, where the cluster's list breaks",
    ["/api/v1/pods", "/apis/batch/v1/cronjobs", "/api/v1/namespaces", "/api/v1/namespaces/team-8/pods"],
    { "team-8/token": "references-unknown" },
  ],
])("lists that are 5 seconds old are made again before a write, of %s", async (_, broken: string[], held) => {
  onTestFinished(async () => void (await cleanUp()));
  let isJudged = false;
  proxy.intercept(async ({ path }) => {
    if (isJudged && broken.includes(path)) return "drop";
    // The admission rules are read once the references have been.
    if (isJudged || !path.endsWith("/validatingwebhookconfigurations")) return;
    isJudged = true;
    await Promise.all([addLateKeepers(), sleep(5_000)]);
  });
  const { reasons } = await command.apply();
  expect(reasons).toMatchObject({ ...LATE, ...held });
  const stillValid = Object.entries(await labels(plane)).flatMap(([name, label]) => (label ? [] : name));
  expect(stillValid.sort()).toEqual(Object.keys({ ...KEPT, ...LATE, ...held }));
});
