import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { get } from "node:https";
import { createInterface } from "node:readline";
import { chunk } from "es-toolkit";
import type { RunningCluster } from "../sandbox/aws.ts";
import type { ControlPlane } from "../sandbox/control-plane.ts";
import { day, daysAgo, INVALID_SINCE, setLabel } from "../sandbox/tokens.ts";

export interface Size {
  namespaces: number;
  tokens: number;
  pods: number;
}

/** A notice that was given on this day has run by today. */
export const NOTICE_DAY = -8;

export const STANDARD: Size = { namespaces: 200, tokens: 10_000, pods: 20_000 };
/** The commonest old cluster, with an unused token in each namespace. */
export const SPREAD: Size = { ...STANDARD, namespaces: 1000 };
export const LARGE: Size = { namespaces: 2000, tokens: 100_000, pods: 150_000 };

/** Gives the names of the tokens that are due: by default, all in a tenth of the namespaces. */
export async function plant(
  { seed }: RunningCluster,
  { namespaces, tokens, pods }: Size,
  isDue = (i: number): boolean => i % namespaces < namespaces / 10,
): Promise<string[]> {
  const seeds = Array.from({ length: tokens }, (_, i) => ({
    namespace: `team-${i % namespaces}`,
    name: `service-${i}-token-x4k9q`,
    serviceAccount: `service-${i}`,
    kind: "auto-generated" as const,
    createdAt: daysAgo(900),
    lastUsed: day(isDue(i) ? -400 - (i % 97) : NOTICE_DAY - 1),
  }));
  await seed.tokens(seeds, { sign: false });
  await seed.pods(
    Array.from({ length: pods }, (_, i) => ({ namespace: `team-${i % namespaces}`, name: `pod-${i}` })),
  );
  return seeds.filter((_, i) => isDue(i)).map(({ namespace, name }) => `${namespace}/${name}`);
}

export async function restoreAll(plane: ControlPlane, names: string[]): Promise<void> {
  for (const batch of chunk(names, 20)) await Promise.all(batch.map((name) => setLabel(plane, name, null)));
}

/** Times from `start` until `count` Secrets carry the label. It uses a watch, so that we and Kubernetes' cleaner are timed alike. */
export async function timeInvalidations<T>(
  plane: ControlPlane,
  count: number,
  start: () => Promise<T>,
): Promise<[ms: number, result: T]> {
  const headers = {
    authorization: `Bearer ${plane.adminToken}`,
    accept: "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
  };
  const request = get(
    `${plane.url}/api/v1/secrets?watch=1&resourceVersion=0&labelSelector=${INVALID_SINCE}`,
    { ca: plane.ca, headers },
  );
  const [input] = (await once(request, "response")) as [IncomingMessage];
  const lines = createInterface({ input })[Symbol.asyncIterator]();
  const begun = performance.now();
  const started = start();
  for (let seen = 0; seen < count; ) {
    const { value, done } = await lines.next();
    if (done) throw new Error(`The watch ended after ${seen} invalidations`);
    if (value.startsWith('{"type":"ADDED"')) seen++;
  }
  const ms = performance.now() - begun;
  input.on("error", () => {}).destroy();
  return [ms, await started];
}

/** How many requests the server has answered, by its own count. Watches and leases are left out, since the server makes those itself. */
export async function requestsServed(plane: ControlPlane): Promise<number> {
  const metrics = await plane.get<string>("/metrics");
  const lines = metrics
    .split("\n")
    .filter((line) => line.startsWith("apiserver_request_total{") && !/WATCH|leases/.test(line));
  return lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}
