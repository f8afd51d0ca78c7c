import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type RunningCluster, startAws } from "../sandbox/aws.ts";
import type { Cleaner } from "../sandbox/control-plane/controllers.ts";
import type { ControlPlane } from "../sandbox/control-plane.ts";
import { startDeployment, startOnboardedCluster } from "../sandbox/deployment.ts";
import { bundle, bundledHandlers, startLambda, type Usage } from "./lambda.ts";
import { median } from "./measurement.ts";
import { requestsServed, restoreAll, timeInvalidations } from "./standard-cluster.ts";

export const ENFORCE =
  "mode: enforce\nunusedFor: 365d\nnoticeFor: 0d\nbudget: { invalidationsPerDay: 10000 }";
export const QUIET_ROUNDS = 5;

export type Rig = Awaited<ReturnType<typeof startRig>>;
export type Handler = Awaited<ReturnType<Rig["deploy"]>>;

/** An empty cluster in a loopback AWS, whose tables are in a third process. */
export async function startRig() {
  const aws = await startAws({ dynamo: { separateProcess: true } });
  const cluster: RunningCluster = await startOnboardedCluster(aws, {
    name: "bench",
    audit: false,
    auditLogging: false,
    tokenController: false,
  });
  const plane = cluster.controlPlane;

  /** The bundled reconcile handler in a process of its own, with a new table. */
  async function deploy(policy: string) {
    const folder = await bundledHandlers();
    const deployment = await startDeployment(aws, policy);
    const variables = { ...deployment.variables, AWS_ENDPOINT_URL_DYNAMODB: aws.dynamoUrl };
    const reconcile = await startLambda(join(folder, "reconcile", "index.mjs"), variables);

    async function pass(): Promise<Usage> {
      const usage = await reconcile.invoke({
        Records: [{ messageId: "1", body: JSON.stringify({ type: "scan", cluster: cluster.arn }) }],
      });
      const last = (await deployment.state.clusters.get(cluster.arn, ""))?.lastPass;
      if (last?.status !== "complete") throw new Error(`The pass was ${last?.status}: ${last?.errors}`);
      return usage;
    }

    /** The API server counts the requests. */
    async function countedPass(): Promise<Usage & { requests: number }> {
      const before = await requestsServed(plane);
      return { ...(await pass()), requests: (await requestsServed(plane)) - before };
    }

    async function tokenVersions(): Promise<number> {
      const tokens = (await deployment.items()).filter(({ sk }) => sk?.S?.startsWith("token#"));
      return tokens.reduce((sum, { version }) => sum + Number(version?.N), 0);
    }

    /** Passes with nothing to change, in turn with the bare reads. */
    async function quietPasses(customKinds: string[] = []) {
      const program = await bundle('export * from "./test/bench/bare-pass.ts"', join(folder, "bare.mjs"));
      const bare = await startLambda(program, variables);
      const { url, ca, adminToken: token } = plane;
      const work = {
        url,
        ca,
        token,
        table: variables.TABLE_NAME,
        partition: cluster.arn,
        customKinds,
      };
      const versionsBefore = await tokenVersions();
      const rounds = [];
      await bare.invoke(work);
      for (let i = 0; i < QUIET_ROUNDS; i++)
        rounds.push({ ours: await pass(), bare: await bare.invoke(work) });
      await bare.stop();
      return {
        ms: median(rounds.map(({ ours }) => ours.ms)),
        bareMs: median(rounds.map(({ bare }) => bare.ms)),
        peakBytes: Math.max(...rounds.map(({ ours }) => ours.peakBytes)),
        tokenWrites: (await tokenVersions()) - versionsBefore,
      };
    }

    async function stop(): Promise<void> {
      await reconcile.stop();
      await deployment.stop();
    }
    return { deployment, pass, countedPass, quietPasses, stop };
  }
  return { cluster, plane, deploy, stop: () => aws.stop() };
}

/** Times Kubernetes' cleaner until it has invalidated these tokens, and then restores them. */
export async function timeCleaner(
  plane: ControlPlane,
  due: string[],
  qps?: number,
): Promise<{ ms: number; peakBytes: number | null }> {
  const [ms, cleaner] = await timeInvalidations<Cleaner>(plane, due.length, () =>
    plane.startCleaner({ period: "8760h", qps }),
  );
  const peak =
    process.platform === "linux" &&
    /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${cleaner.pid}/status`, "utf8"));
  await cleaner.stop();
  await restoreAll(plane, due);
  return { ms, peakBytes: peak ? Number(peak[1]) * 1024 : null };
}
