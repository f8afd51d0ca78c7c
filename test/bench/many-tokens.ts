import { randomUUID } from "node:crypto";
import { range } from "es-toolkit";
import { scratchPath } from "../sandbox/command.ts";
import { plant as plantObjects } from "../sandbox/seed/plant.ts";
import { measureCommand } from "./command.ts";
import { type Measurement, megabytes, seconds } from "./measurement.ts";
import { startRig } from "./rig.ts";
import { plant } from "./standard-cluster.ts";

const SIZE = { namespaces: 2000, tokens: 32_000, pods: 0 };
const RBAC = "rbac.authorization.k8s.io";

function binding(i: number) {
  return {
    apiVersion: `${RBAC}/v1`,
    kind: "RoleBinding",
    metadata: {
      namespace: `team-${i % SIZE.namespaces}`,
      name: `everyone-${i}`,
      uid: randomUUID(),
      creationTimestamp: "2025-01-01T00:00:00Z",
    },
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ apiGroup: RBAC, kind: "Group", name: "system:serviceaccounts" }],
  };
}

/** The command on a cluster of 32,000 tokens, a tenth of them unused. Each scan starts with no state. */
export async function benchManyTokens(): Promise<Measurement[]> {
  const { cluster, plane, stop } = await startRig();
  await plant(cluster, SIZE);
  const scan = async (output: string) =>
    measureCommand([
      "scan",
      "--kubeconfig",
      plane.kubeconfig(),
      "--state",
      await scratchPath(),
      "-o",
      output,
    ]);

  const measurements: Measurement[] = [];
  const cpuMs: number[] = [];
  for (const output of ["table", "json", "csv", "html"]) {
    const used = await scan(output);
    if (output === "table") cpuMs.push(used.cpuMs);
    measurements.push({
      measure: `The command's first scan of 32,000 tokens, as ${output}`,
      result: `${megabytes(used.peakBytes)}; ${seconds(used.cpuMs)} of CPU time`,
    });
  }
  for (const from of [0, 2500]) {
    await plantObjects(plane, "rolebindings", range(from, from + 2500).map(binding));
    cpuMs.push((await scan("table")).cpuMs);
  }
  await stop();

  return [
    ...measurements,
    {
      measure: "The same with 0, 2,500 and 5,000 RoleBindings to `system:serviceaccounts`",
      result: `${cpuMs.map(seconds).join(", ")} of CPU time`,
    },
  ];
}
