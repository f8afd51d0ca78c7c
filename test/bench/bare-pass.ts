// The baseline for a pass that changes nothing: the same reads and the same table query, parsed and thrown away.
import { once } from "node:events";
import { Agent, get } from "node:https";
import { buffer } from "node:stream/consumers";
import { DynamoDBClient, paginateQuery } from "@aws-sdk/client-dynamodb";
import { chunk } from "es-toolkit";
import { WORKLOAD_KINDS } from "../../functions/domain/kubernetes/workload.ts";

interface Work {
  url: string;
  ca: string;
  token: string;
  table: string;
  partition: string;
  /** The paths that list them. */
  customKinds: string[];
}

const METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const client = new DynamoDBClient();

export async function handler(work: Work): Promise<number> {
  const { url, ca, token, table, partition, customKinds } = work;
  const agent = new Agent({ ca, keepAlive: true });
  let objects = 0;
  async function read(path: string, accept: string): Promise<string> {
    const headers = { accept, authorization: `Bearer ${token}` };
    const [response] = await once(get(url + path, { agent, headers }), "response");
    return String(await buffer(response));
  }
  async function list(path: string, accept = "application/json", query = ""): Promise<void> {
    for (let next = ""; next !== undefined; ) {
      const { items, metadata } = JSON.parse(
        await read(`${path}?limit=500&continue=${next}${query}`, accept),
      );
      objects += items?.length ?? 0;
      next = metadata.continue || undefined;
    }
  }
  async function query(): Promise<void> {
    const input = {
      TableName: table,
      ConsistentRead: true,
      KeyConditionExpression: "pk = :pk AND begins_with(sk, :prefix)",
      ExpressionAttributeValues: { ":pk": { S: partition }, ":prefix": { S: "token#" } },
    };
    for await (const { Count = 0 } of paginateQuery({ client }, input)) objects += Count;
  }

  const rbac = ["clusterroles", "roles", "clusterrolebindings", "rolebindings"];
  await Promise.all([
    query(),
    ...rbac.map((resource) => list(`/apis/rbac.authorization.k8s.io/v1/${resource}`)),
  ]);
  await list("/api/v1/secrets", METADATA, "&fieldSelector=type=kubernetes.io/service-account-token");
  await Promise.all([list("/api/v1/serviceaccounts"), list("/api/v1/namespaces", METADATA)]);
  JSON.parse(await read("/apis", DISCOVERY));
  for (const paths of chunk(customKinds, 4)) await Promise.all(paths.map((path) => list(path)));
  await Promise.all([
    ...WORKLOAD_KINDS.map(({ group, resource }) =>
      list(`${group ? `/apis/${group}` : "/api"}/v1/${resource}`),
    ),
    ...["serviceaccounts", "secrets", "configmaps"].map((resource) => list(`/api/v1/${resource}`, METADATA)),
  ]);
  // With no audit log, a pass reads the count of stale tokens.
  await read("/metrics", "text/plain");
  agent.destroy();
  return objects;
}
