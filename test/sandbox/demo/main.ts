import { setTimeout as sleep } from "node:timers/promises";
import { auditEvent, pushAuditLog } from "../audit-events.ts";
import { startAws, subscriptionEvent, useEnvironment } from "../aws.ts";
import { tokenReaper } from "../command.ts";
import { startDeployment, startOnboardedCluster } from "../deployment.ts";
import { day, LAST_USED, secretPath, setLabel } from "../tokens.ts";
import { kubernetesBinaries } from "../tools/kubernetes.ts";
import { furnish } from "./cluster.ts";

const POLICY = "mode: enforce\nkinds: [auto-generated, manual]\naudit: push";
/** The API server remembers that it accepted a token for 10 seconds. */
const SUCCESS_CACHED_MS = 10_500;

const indent = (text: string): string => text.trimEnd().replace(/^(?=.)/gm, "    ");
let chapters = 0;

async function chapter(title: string): Promise<void> {
  // A person at a terminal needs time to read.
  if (process.stdout.isTTY && chapters > 0) await sleep(5000);
  console.log(`\n== ${++chapters}. ${title}\n`);
}

console.log("Starting etcd, kube-apiserver and stand-ins for AWS, all on 127.0.0.1.");
console.log("The first run fetches Kubernetes, which takes a little longer.");
await kubernetesBinaries().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
const aws = await startAws();
useEnvironment(aws.environment());
const cluster = await startOnboardedCluster(aws, { name: "prod-eu" });
const deployment = await startDeployment(aws, POLICY);

try {
  const tokens = await furnish(cluster);

  const command = async (...args: string[]): Promise<void> => {
    const { code, stdout, stderr } = await tokenReaper([...args, "--api", deployment.apiUrl]);
    const typed = args.map((word) => (word.includes(" ") ? `"${word}"` : word));
    console.log(`$ token-reaper ${typed.join(" ")} --api $API\n${indent(stdout)}\n`);
    if (code !== 0) throw new Error(`The command exited ${code}: ${stderr}`);
  };
  const call = async (who: string, token: string, expected: number): Promise<void> => {
    const { status } = await cluster.controlPlane.request("GET", "/api", undefined, {
      token,
      headers: { "user-agent": who },
    });
    console.log(`${who} calls the API server: ${status}\n`);
    if (status !== expected) throw new Error(`Expected ${expected}`);
  };
  /** Runs a step, and shows the messages that it sent to one team. */
  const mailFor = async (owner: string, step: () => Promise<{ failed: string[] }>): Promise<void> => {
    const before = deployment.messages().length;
    if ((await step()).failed.length > 0) throw new Error("A queue message failed");
    for (const { subject, message, attributes } of deployment.messages().slice(before)) {
      if (attributes.owner === owner) console.log(`SNS to team ${owner}: ${subject}\n${indent(message)}\n`);
    }
  };
  const cronOn = (days: number) => () => {
    deployment.setDay(days);
    return deployment.cron();
  };

  await chapter("Half a year ago: a release job uses its token, and then falls silent");
  await call("jenkins", tokens.release, 200);
  const cacheExpired = sleep(SUCCESS_CACHED_MS);
  console.log("The demo sets the server's last-used stamp back by 170 days.");
  await setLabel(cluster.controlPlane, "ci/release-token", day(-170), LAST_USED);
  cluster.shipAuditLog();

  await chapter("A week ago: a dry run shows the plan");
  deployment.setDay(-7);
  await command("scan");

  await chapter("The hourly pass gives notice to each owner");
  await mailFor("delivery", cronOn(-7));

  await chapter("Today: the notice has run, and the unused tokens are invalidated");
  await cronOn(0)();
  await command("status");

  await chapter("The release job runs again, and the audit log raises the alert");
  await cacheExpired;
  await call("jenkins", tokens.release, 401);
  await mailFor("delivery", () => pushAuditLog(cluster, deployment));

  await chapter("One command restores it");
  await command("restore", "ci/release-token");
  await call("jenkins", tokens.release, 200);

  await chapter("A cluster-admin token is used after 355 idle days, and one command revokes it");
  await call("curl", tokens.backup, 200);
  await mailFor("platform", () => pushAuditLog(cluster, deployment));
  await command("revoke", "dr/backup-token", "--reason", "unexpected use");

  await chapter("The audit log also shows a pod that never reloads its token");
  await call("Fluent-Bit", tokens.stale, 200);
  await pushAuditLog(cluster, deployment);
  await mailFor("observability", cronOn(0));

  await chapter("31 days on: nobody missed the cluster-admin token, so it is deleted");
  // A log that has gone silent holds every step, and the real server writes no event 31 days from now.
  deployment.setDay(31);
  await deployment.audit(
    subscriptionEvent({ logGroup: cluster.logGroup, events: [auditEvent(deployment.now())] }),
  );
  await deployment.cron();
  const { status } = await cluster.controlPlane.request("GET", secretPath("ci/spinnaker-token-x4k9q"));
  console.log(`GET the Secret ci/spinnaker-token-x4k9q: ${status}\n`);
  if (status !== 404) throw new Error("Expected 404");
  await command("explain", "ci/spinnaker-token-x4k9q");

  await chapter("The register: each token that is left is retiring, justified or unjustified");
  await command("retire", "ci/release-token", "--reason", "moved to an IAM role");
  await command("exempt", "ci/argocd-token", "--until", day(200), "--reason", "until the hub moves to IAM");
  await command("scan");
} finally {
  await deployment.stop();
  await aws.stop();
}
console.log(
  "Everything has been stopped and removed. To look at a cluster of your own: npx token-reaper scan",
);
