// Counts what the handlers ask of AWS for one cluster in one day, and prices a month: npx tsx test/bench/cost.ts

import { DAY, dayOf, HOUR, MINUTE } from "../../functions/domain/base/time.ts";
import { subscriptionFilterName } from "../../functions/domain/kubernetes/eks-address.ts";
import { FLEET } from "../../functions/ports/state.ts";
import { AUDIT_STREAM, startAws, subscriptionEvent, useEnvironment } from "../sandbox/aws.ts";
import { startDeployment, startOnboardedCluster } from "../sandbox/deployment.ts";
import { eventually } from "../sandbox/process/eventually.ts";
import { startProxy } from "../sandbox/proxy.ts";
import { itemBytes, startMeter, type Usage } from "../sandbox/stack/meter.ts";
import { LAST_USED, setLabel, unusedToken } from "../sandbox/tokens.ts";

const FLEETS = [10, 100, 1000];
const DAYS_A_MONTH = 730 / 24;
const WARM_UP_HOURS = 2;

/** US dollars, us-east-1, with no free tier. */
const PRICES: Record<string, Usage> = {
  DynamoDB: { readUnits: 0.125e-6, writeUnits: 0.625e-6, storedBytes: (0.25 + 0.2) / 2 ** 30 },
  Lambda: { invocations: 0.2e-6, gbSeconds: 0.0000133334 },
  SQS: { queueRequests: 0.4e-6 },
  Logs: { logBytes: (0.5 + 3 * 0.03) / 2 ** 30 },
  "Alarms, metrics, dashboard": { alarms: 0.1, metrics: 0.3, dashboards: 3 },
};
/** A month of the stack itself. Lambda's five pollers each ask an empty queue three times a minute. */
const STANDING: Usage = { alarms: 8, metrics: 17, dashboards: 1, queueRequests: 5 * 3 * 60 * 730 };

const aws = await startAws();
useEnvironment(aws.environment());
const cluster = await startOnboardedCluster(aws, { name: "model", enforce: false });
const proxy = await startProxy(cluster.controlPlane);
cluster.endpoint = proxy.url;
const meter = startMeter(aws, proxy);

const names = Array.from({ length: 100 }, (_, i) => `team-${i % 20}/token-${i}`);
const inUse = names.slice(0, 20);
const planted = await cluster.seed.tokens(names.map((name) => unusedToken(name)));
for (const { token } of planted.slice(0, inUse.length)) await cluster.controlPlane.statusFor(token);
const uses = await eventually("the uses to be logged", () => {
  const logged = cluster.controlPlane
    .auditEvents()
    .filter((event) => event.annotations?.["authentication.k8s.io/legacy-token"]);
  return logged.length === inUse.length && logged;
});

async function clusterDay(via: "polled" | "pushed"): Promise<{ day: Usage; storedBytes: number }> {
  const deployment = await startDeployment(aws);
  const { account, region, logGroup } = cluster;
  const start = Math.ceil(Date.now() / DAY) * DAY - WARM_UP_HOURS * HOUR;
  for (let minute = 0; minute < (WARM_UP_HOURS + 24) * 60; minute++) {
    const timestamp = start + minute * MINUTE;
    deployment.setDay((timestamp - Date.now()) / DAY);
    if (minute === 0 || timestamp % DAY === 0) {
      for (const name of inUse) await setLabel(cluster.controlPlane, name, dayOf(timestamp), LAST_USED);
      meter.take();
    }

    // Each token in use calls every five minutes.
    const at = new Date(timestamp).toISOString();
    const events = uses
      .filter((_, i) => i % 5 === minute % 5)
      .map((use) => ({
        timestamp,
        message: JSON.stringify({ ...use, requestReceivedTimestamp: at, stageTimestamp: at }),
      }));
    const delivery = { logGroup, events, filterName: subscriptionFilterName(region) };
    if (via === "pushed") await meter.invocation(0.5, () => deployment.audit(subscriptionEvent(delivery)));
    else aws.logs.append(account, region, logGroup, AUDIT_STREAM, events);

    if (minute % 60 !== 30) continue;
    await deployment.schedule();
    await meter.invocation(1, () => deployment.drain());
  }
  const [{ status, errors }] = (await deployment.request("GET", "/clusters")).body.items;
  if (status !== "complete") throw new Error(`The model cluster is ${status}: ${JSON.stringify(errors)}`);
  const storedBytes = (await deployment.items()).reduce((sum, item) => sum + itemBytes(item), 0);
  await deployment.stop();
  return { day: meter.take(), storedBytes };
}

async function scheduleOf(size: number): Promise<Usage> {
  const deployment = await startDeployment(aws);
  aws.eks.clusters.clear();
  for (let i = 0; i < size; i++) {
    const { arn: id, name } = aws.eks.addCluster({ name: `cluster-${i}` });
    await deployment.state.directory.save(FLEET, { version: 0, id, name, closed: false });
  }
  await meter.invocation(0.5, () => deployment.schedule());
  await deployment.stop();
  return meter.take();
}

const measured = { polled: await clusterDay("polled"), pushed: await clusterDay("pushed") };
const schedules: Usage[] = [];
for (const size of FLEETS) schedules.push(await scheduleOf(size));
await Promise.all([proxy.stop(), aws.stop()]);

function printTable(head: string[], rows: string[][]): void {
  const rule = head.map((_, i) => (i === 0 ? "---" : "---:"));
  console.log(`${[head, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n`);
}

const days = Object.values(measured).map(({ day }) => day);
printTable(
  ["One cluster, one day", ...Object.keys(measured)],
  [...new Set(days.flatMap(Object.keys))]
    .sort()
    .map((key) => [key, ...days.map((day) => Math.round(day[key] ?? 0).toLocaleString("en-US"))]),
);

for (const [via, { day, storedBytes }] of Object.entries(measured)) {
  const dollars = (prices: Usage, i: number): number =>
    Object.entries(prices).reduce((sum, [unit, price]) => {
      const ofOneCluster = unit === "storedBytes" ? storedBytes : (day[unit] ?? 0) * DAYS_A_MONTH;
      return (
        sum + price * ((STANDING[unit] ?? 0) + 730 * (schedules[i][unit] ?? 0) + FLEETS[i] * ofOneCluster)
      );
    }, 0);
  const parts = Object.entries({ ...PRICES, "**Total**": Object.assign({}, ...Object.values(PRICES)) });
  printTable(
    [`A month, audit log ${via}`, ...FLEETS.map((size) => `${size.toLocaleString("en-US")} clusters`)],
    parts.map(([part, prices]) => [part, ...FLEETS.map((_, i) => `$${dollars(prices, i).toFixed(2)}`)]),
  );
}
