import { randomUUID } from "node:crypto";
import { chunk, range } from "es-toolkit";
import { staleEvent } from "../sandbox/audit-events.ts";
import { subscriptionEvent } from "../sandbox/aws.ts";
import { daysAgo } from "../sandbox/tokens.ts";
import { type Measurement, seconds } from "./measurement.ts";
import { startRig } from "./rig.ts";

const SIZES = [500, 1000, 2000];

/** The first pass after many workloads of one namespace have each sent a stale token. */
export async function benchStaleWorkloads(): Promise<Measurement[]> {
  const { cluster, deploy, stop } = await startRig();
  const cpuMs: number[] = [];
  for (const size of SIZES) {
    const [namespace, createdAt] = [`stale-${size}`, daysAgo(1)];
    const pods = await cluster.seed.pods(
      range(size).map((i) => ({
        namespace,
        name: `app-${i}-0`,
        createdAt,
        owner: { apiVersion: "apps/v1", kind: "StatefulSet", name: `app-${i}`, uid: randomUUID() },
      })),
    );
    const handler = await deploy("audit: push");
    const timestamp = Date.now();
    const sender = { namespace, serviceAccount: "default", issuedAt: createdAt.getTime() };
    for (const some of chunk(pods, 500)) {
      const events = some.map((pod) => ({ timestamp, message: staleEvent(timestamp, { ...sender, pod }) }));
      await handler.deployment.audit(subscriptionEvent({ logGroup: cluster.logGroup, events }));
    }
    cpuMs.push((await handler.pass()).cpuMs);
    const found = (await handler.deployment.items()).filter(({ sk }) => sk?.S?.startsWith("stale#")).length;
    if (found !== size) throw new Error(`The pass found ${found} of ${size} stale workloads`);
    await handler.stop();
  }
  await stop();
  return [
    {
      measure: "A first pass with 500, 1,000 and 2,000 stale workloads in one namespace",
      result: `${cpuMs.map(seconds).join(", ")} of CPU time`,
    },
  ];
}
