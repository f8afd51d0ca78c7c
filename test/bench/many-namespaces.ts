import { randomUUID } from "node:crypto";
import { chunk, range } from "es-toolkit";
import { plant as plantObjects } from "../sandbox/seed/plant.ts";
import { type Measurement, megabytes, seconds, times } from "./measurement.ts";
import { startRig } from "./rig.ts";
import { plant } from "./standard-cluster.ts";

const NAMESPACES = 2000;
const KINDS = 100;
const RESOURCES = 50_000;
const CONFIG_MAPS = 10_000;
const GROUP = "bench.example.com";

/** About 5 KB of short fields, as an operator's settings are. */
function resource(kind: number, i: number, uid?: string) {
  const settings = range(50).map((n) => ({
    name: `setting-${n}`,
    value: `value-${i}-${n}`.padEnd(40, "x"),
    source: { path: `/etc/app/${n}` },
  }));
  const metadata = {
    namespace: `team-${i % NAMESPACES}`,
    name: `object-${i}`,
    uid,
    creationTimestamp: "2025-01-01T00:00:00Z",
  };
  return {
    apiVersion: `${GROUP}/v1`,
    kind: `Kind${kind}x`,
    metadata,
    spec: { secretName: "other", settings },
  };
}

function configMap(i: number) {
  const metadata = {
    namespace: `team-${i % NAMESPACES}`,
    name: `settings-${i}`,
    uid: randomUUID(),
    creationTimestamp: "2025-01-01T00:00:00Z",
  };
  return {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata,
    data: { "app.conf": "setting = value\n".repeat(60) },
  };
}

/** The commonest old cluster, in report mode: one unused token in each of many namespaces. */
export async function benchManyNamespaces(): Promise<Measurement[]> {
  const { cluster, plane, deploy, stop } = await startRig();
  await plant(cluster, { namespaces: NAMESPACES, tokens: NAMESPACES, pods: 5 * NAMESPACES }, () => true);
  await plantObjects(plane, "configmaps", range(CONFIG_MAPS).map(configMap));
  await cluster.seed.customResources(range(KINDS).map((kind) => resource(kind, RESOURCES + kind)));
  const paths = range(KINDS).map((kind) => `/apis/${GROUP}/v1/kind${kind}xs`);

  const handler = await deploy("");
  await handler.pass();
  const { requests } = await handler.countedPass();
  const quiet = await handler.quietPasses(paths);

  // A fifth of them are of one kind, so that it takes many pages.
  const sizes = chunk(range(RESOURCES), RESOURCES / KINDS);
  for (const [index, numbers] of sizes.entries()) {
    const kind = index < KINDS / 5 ? 0 : index;
    await plantObjects(
      plane,
      `kind${kind}xs`,
      numbers.map((i) => resource(kind, i, randomUUID())),
      GROUP,
    );
  }
  await handler.pass();
  const full = await handler.countedPass();
  await handler.stop();
  await stop();

  return [
    {
      measure:
        "A quiet pass over 2,000 namespaces with an unused token each, 100 custom kinds and 10,000 ConfigMaps",
      result: `${requests} requests; ${seconds(quiet.ms)}; ${times(quiet.ms / quiet.bareMs)} the bare reads (${seconds(quiet.bareMs)}); ${quiet.tokenWrites} token writes`,
      reach: "300 requests, 1.3x, no token write",
      met: requests <= 300 && quiet.ms / quiet.bareMs <= 1.3 && quiet.tokenWrites === 0,
    },
    {
      measure: "The same with 50,000 custom resources of 5 KB",
      result: `${megabytes(full.peakBytes)} at the peak; ${full.requests} requests; ${seconds(full.ms)}`,
    },
  ];
}
