import type { Labels } from "./token-secret.ts";

/** Every built-in kind that is a pod or makes pods. */
export const WORKLOAD_KINDS = [
  { kind: "Pod", group: "", resource: "pods" },
  { kind: "ReplicationController", group: "", resource: "replicationcontrollers" },
  { kind: "Deployment", group: "apps", resource: "deployments" },
  { kind: "ReplicaSet", group: "apps", resource: "replicasets" },
  { kind: "StatefulSet", group: "apps", resource: "statefulsets" },
  { kind: "DaemonSet", group: "apps", resource: "daemonsets" },
  { kind: "Job", group: "batch", resource: "jobs" },
  { kind: "CronJob", group: "batch", resource: "cronjobs" },
] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

export interface ObjectRef {
  kind: string;
  name: string;
  uid: string;
}

/** A pod, or an object that holds a pod template. */
export interface WorkloadObject extends ObjectRef {
  controller: ObjectRef | null;
  /** The Secrets that its pod spec refers to. */
  secrets: string[];
  /** Where its commands, variables or annotations hold the name of a Secret that was asked about. */
  mentions?: { secret: string; field: string }[];
  /** By the policy's keys. */
  owner?: string | null;
  /** It asks for zero replicas. */
  isScaledDown?: boolean;
  /** Set for a pod. */
  pod: {
    serviceAccount: string;
    images: string[];
    labels: Labels;
    /** When its newest container started, or else when it was created. */
    startedAt: number;
    finished: boolean;
    ready: boolean;
    terminating: boolean;
  } | null;
}

const INTERMEDIATE_KINDS = ["Pod", "ReplicaSet", "Job"];

/** Follows controllers, by UID, to the object that people manage, such as "Deployment/shipper". */
export function ownerChain(objects: readonly WorkloadObject[]): (object: WorkloadObject) => string {
  const byUid = new Map(objects.map((object) => [object.uid, object]));
  return (start) => {
    let top = start;
    const passed = new Set<string>();
    while (top.controller && INTERMEDIATE_KINDS.includes(top.kind) && !passed.has(top.uid)) {
      passed.add(top.uid);
      const parent = byUid.get(top.controller.uid);
      // A controller that we do not list, such as a custom resource, is known only by this reference.
      if (!parent) return `${top.controller.kind}/${top.controller.name}`;
      top = parent;
    }
    return `${top.kind}/${top.name}`;
  };
}
