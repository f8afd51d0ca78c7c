import type { RunningCluster } from "../aws.ts";
import { day, daysAgo, unusedToken } from "../tokens.ts";

/** A cluster that has been in service for some years, with the tokens that such a cluster collects. */
export async function furnish({ seed, controlPlane }: RunningCluster) {
  for (const [namespace, team] of Object.entries({
    ci: "delivery",
    shop: "shop",
    logging: "observability",
    dr: "platform",
  })) {
    await seed.namespace(namespace, { labels: { team } });
  }
  const since = (created: number, used: number) => ({ createdAt: daysAgo(created), lastUsed: day(-used) });
  const [release, backup] = await seed.tokens([
    unusedToken("ci/release-token", { serviceAccount: "release", ...since(610, 170), kind: "manual" }),
    unusedToken("dr/backup-token", {
      serviceAccount: "backup",
      ...since(900, 355),
      kind: "manual",
      annotations: {
        "token-reaper/keep-until": day(90),
        "token-reaper/keep-reason": "restores after a disaster",
      },
    }),
    unusedToken("ci/spinnaker-token-x4k9q", { serviceAccount: "spinnaker", ...since(1190, 290) }),
    unusedToken("ci/argocd-token", { serviceAccount: "argocd", ...since(420, 0), kind: "manual" }),
    unusedToken("shop/reports-token-8hw2c", { serviceAccount: "reports", ...since(1100, 240) }),
    unusedToken("shop/vault-issuer-token", {
      serviceAccount: "vault-issuer",
      ...since(800, 260),
      kind: "manual",
    }),
    unusedToken("shop/dashboard-token", {
      serviceAccount: "dashboard",
      ...since(380, 210),
      kind: "manual",
      annotations: { "meta.helm.sh/release-name": "dashboard" },
    }),
    unusedToken("dr/failover-token", {
      serviceAccount: "failover",
      ...since(700, 230),
      kind: "manual",
      annotations: { "token-reaper/keep-until": "forever" },
    }),
  ]);
  if (!release || !backup) throw new Error("The tokens were not planted");

  const rbac = "rbac.authorization.k8s.io";
  const volumes = [{ name: "token", secret: { secretName: "reports-token-8hw2c" } }];
  const template = {
    spec: { restartPolicy: "Never", containers: [{ name: "report", image: "shop/reports:3.1" }], volumes },
  };
  await controlPlane.apply([
    {
      apiVersion: `${rbac}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name: "admins" },
      roleRef: { apiGroup: rbac, kind: "ClusterRole", name: "cluster-admin" },
      subjects: [
        { kind: "ServiceAccount", namespace: "ci", name: "spinnaker" },
        { kind: "ServiceAccount", namespace: "dr", name: "backup" },
      ],
    },
    {
      apiVersion: "batch/v1",
      kind: "CronJob",
      metadata: { namespace: "shop", name: "yearly-report" },
      spec: { schedule: "0 6 2 1 *", jobTemplate: { spec: { template } } },
    },
  ]);

  const auth = { kubernetes: { role: "shop", secretRef: { name: "vault-issuer-token", key: "token" } } };
  await seed.customResources([
    {
      apiVersion: "cert-manager.io/v1",
      kind: "Issuer",
      metadata: { namespace: "shop", name: "internal-pki" },
      spec: { vault: { server: "https://vault.example.test", path: "pki/sign/yearly", auth } },
    },
  ]);

  const shipper = { namespace: "logging", serviceAccount: "shipper" };
  await seed.deployment({
    ...shipper,
    name: "shipper",
    image: "fluent/fluent-bit:1.8.15",
    pods: ["shipper-x7k2p"],
    createdAt: daysAgo(45),
  });
  const stale = await seed.staleToken({ ...shipper, pod: "shipper-x7k2p", issuedAt: daysAgo(45) });
  return { release: release.token, backup: backup.token, stale };
}
