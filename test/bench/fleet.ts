import { range } from "es-toolkit";
import { DEFAULT_GROUP } from "../../functions/domain/access/rights.ts";
import { groupBy } from "../../functions/domain/base/collections.ts";
import { type Call, HOME_ACCOUNT, startAws } from "../sandbox/aws.ts";
import { accessRoleIn, startDeployment, startOnboardedCluster } from "../sandbox/deployment.ts";
import { day, unusedToken } from "../sandbox/tokens.ts";
import { compareFleetReads, measureFleetReads } from "./fleet-reads.ts";
import type { Measurement } from "./measurement.ts";
import { requestsServed } from "./standard-cluster.ts";

type Key = { pk: { S: string } };
type TableInput = { Item?: Key; Key?: Key; ExpressionAttributeValues?: { ":pk"?: { S: string } } };

function partitionOf({ input }: Call): string | undefined {
  const { Item, Key, ExpressionAttributeValues } = input as TableInput;
  return (Item ?? Key)?.pk.S ?? ExpressionAttributeValues?.[":pk"]?.S;
}

const CLUSTERS_IN_ACCOUNT = 1000 / 30;
const TOKENS = 10;
const POLICY = "mode: enforce\nfleet: [{ organization: true }]";

/** The real handlers on many EKS clusters that share one API server. Counts the second hour. */
async function countFleet(size: number) {
  const aws = await startAws({ dynamo: { separateProcess: true } });
  const nameOf = (i: number): string => `cluster-${String(i).padStart(4, "0")}`;
  const first = await startOnboardedCluster(aws, { name: nameOf(0), audit: false, tokenController: false });
  await first.seed.tokens(
    range(TOKENS).map((i) =>
      unusedToken(`ci/token-${i}`, { lastUsed: day(i === 0 ? -200 : -1), labels: { team: `team-${i}` } }),
    ),
  );
  aws.organizations.place(HOME_ACCOUNT);
  for (let i = 1; i < size; i++) {
    const account = String(Number(HOME_ACCOUNT) + Math.floor(i / CLUSTERS_IN_ACCOUNT));
    aws.organizations.place(account);
    aws.sts.addRole(accessRoleIn(account));
    aws.eks.addAccessEntry(first.alias({ name: nameOf(i), account }), accessRoleIn(account), [DEFAULT_GROUP]);
  }
  const deployment = await startDeployment(aws, POLICY);
  deployment.setDay(-1 / 24);
  await deployment.cron();

  aws.calls.length = 0;
  const served = await requestsServed(first.controlPlane);
  deployment.setDay(0);
  const { messages, failed } = await deployment.cron();
  if (messages !== size || failed.length > 0)
    throw new Error(`${failed.length} of ${messages} passes failed`);
  const table = aws.calls.filter(({ service }) => service === "dynamodb");
  const perCluster = {
    aws: aws.calls.length / size,
    writes: table.filter(({ action }) => action === "PutItem").length / size,
    cluster: ((await requestsServed(first.controlPlane)) - served) / size,
  };
  const busiestPartition = Math.max(...[...groupBy(table, partitionOf).values()].map(({ length }) => length));

  let mostReads = 0;
  for (const route of ["/clusters", "/tokens", "/tokens?state=invalidated", "/stale", "/history"]) {
    for (let cursor = ""; cursor !== null; ) {
      aws.calls.length = 0;
      const { body } = await deployment.request(
        "GET",
        `${route}${cursor && `${route.includes("?") ? "&" : "?"}cursor=${cursor}`}`,
      );
      mostReads = Math.max(mostReads, aws.calls.length);
      cursor = body.next;
    }
  }
  const reads = await measureFleetReads(aws, deployment, {
    policy: POLICY,
    clusters: size,
    tokens: size * TOKENS,
  });
  await deployment.stop();
  await aws.stop();
  return { perCluster, busiestPartition: busiestPartition / size, mostReads, reads };
}

export async function benchFleet(): Promise<Measurement[]> {
  const [small, large] = [await countFleet(100), await countFleet(1000)];
  const flat = (measure: string, count: (fleet: typeof small) => number): Measurement => ({
    measure,
    result: `${+count(large).toFixed(2)} at 1,000 clusters in 30 accounts; ${+count(small).toFixed(2)} at 100 in 3`,
    reach: "no higher",
    // The API server counts a few requests of its own.
    met: count(large) < count(small) + 0.01,
  });
  return [
    flat("AWS requests for each cluster and pass", ({ perCluster }) => perCluster.aws),
    flat("Table writes among them", ({ perCluster }) => perCluster.writes),
    flat("Kubernetes requests for each cluster and pass", ({ perCluster }) => perCluster.cluster),
    flat(
      "Requests to the table's busiest partition, for each cluster and hour",
      ({ busiestPartition }) => busiestPartition,
    ),
    flat("The most table reads behind one page of the API", ({ mostReads }) => mostReads),
    ...compareFleetReads(small.reads, large.reads),
  ];
}
