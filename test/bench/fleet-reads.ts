import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Mutex, sumBy } from "es-toolkit";
import { count } from "../../functions/domain/base/wording.ts";
import type { Aws } from "../sandbox/aws.ts";
import { scratchPath } from "../sandbox/command.ts";
import { startGateway } from "../sandbox/deployment/gateway.ts";
import type { Deployment } from "../sandbox/deployment.ts";
import { day } from "../sandbox/tokens.ts";
import { measureCommand } from "./command.ts";
import { bundledHandlers, startLambda, type Usage } from "./lambda.ts";
import { type Measurement, megabytes, seconds, times } from "./measurement.ts";

const LIMITS = { bytes: 1024e6, replyBytes: 6e6, apiMs: 29_000, reconcileMs: 900_000 };

interface Fleet {
  policy: string;
  clusters: number;
  tokens: number;
}

interface Read {
  name: string;
  invocations: Usage[];
  tableRequests: number;
  limitMs: number;
}

/** The jobs that read the whole fleet from the table, each in a bundled handler that has a new process. */
export async function measureFleetReads(aws: Aws, deployment: Deployment, fleet: Fleet): Promise<Read[]> {
  const folder = await bundledHandlers();
  const reads: Read[] = [];

  async function measure(
    name: string,
    handler: string,
    work: (invoke: (event: object) => Promise<unknown>) => Promise<void>,
  ) {
    const lambda = await startLambda(join(folder, handler, "index.mjs"), deployment.variables);
    const [invocations, oneAtATime] = [[] as Usage[], new Mutex()];
    aws.calls.length = 0;
    await work(async (event) => {
      await oneAtATime.acquire();
      const usage = await lambda.invoke(event).finally(() => oneAtATime.release());
      invocations.push(usage);
      return usage.result;
    });
    await lambda.stop();
    const tableRequests = aws.calls.filter(({ service }) => service === "dynamodb").length;
    reads.push({
      name,
      invocations,
      tableRequests,
      limitMs: handler === "api" ? LIMITS.apiMs : LIMITS.reconcileMs,
    });
  }

  const command = (args: string[], wanted: number, countIn: (output) => number): Promise<void> =>
    measure(`\`${args[0]} --api\``, "api", async (invoke) => {
      const gateway = await startGateway(aws, invoke);
      const { output } = await measureCommand([...args, "--api", gateway.url, "--output", "json"]);
      await gateway.stop();
      const found = countIn(JSON.parse(readFileSync(output, "utf8")));
      if (found !== wanted) throw new Error(`${args[0]} gave ${found} of ${wanted}`);
    });

  const draft = await scratchPath(`${fleet.policy}\nunusedFor: 50d`);
  await command(["plan", "--policy", draft], fleet.clusters, ({ clusters }) => clusters.length);
  await command(["evidence", "--from", day(-1), "--to", day(0)], fleet.tokens, ({ sums }) => sums.liveAtEnd);
  await command(["status"], fleet.clusters, ({ clusters }) => clusters.length);

  deployment.setPolicy(`${fleet.policy}\ncampaign: { justifyBy: ${day(90)} }`);
  await measure("A campaign's reminders", "reconcile", async (invoke) => {
    await invoke({
      Records: [{ messageId: "1", body: JSON.stringify({ type: "remind", clusters: fleet.clusters }) }],
    });
    const round = await deployment.state.campaign.get("fleet", "");
    if (!round?.isDone) throw new Error("The round of reminders did not finish");
  });
  return reads;
}

/** `large` has ten times the clusters and tokens of `small`. */
export function compareFleetReads(small: Read[], large: Read[]): Measurement[] {
  return large.map(({ name, invocations, tableRequests, limitMs }, i) => {
    const most = (of: (usage: Usage) => number): number => Math.max(...invocations.map(of));
    const [ms, peakBytes] = [most(({ ms }) => ms), most(({ peakBytes }) => peakBytes)];
    const replyBytes = most(({ result }) => Buffer.byteLength(JSON.stringify(result)));
    const cpu = sumBy(invocations, ({ cpuMs }) => cpuMs) / sumBy(small[i].invocations, ({ cpuMs }) => cpuMs);
    const requests = tableRequests / small[i].tableRequests;
    return {
      measure: `${name} at 1,000 clusters`,
      result: `${count(invocations.length, "invocation")}, with at most ${seconds(ms)}, ${megabytes(peakBytes)} and a reply of ${Math.ceil(replyBytes / 1000)} KB; ${times(cpu)} the CPU time and ${times(requests)} the table requests of 100 clusters`,
      reach: `${limitMs / 1000} s, 1,024 MB, 6 MB; linear`,
      // A page reads the directory, and may read a record again, so linear is a little more than ten times.
      met:
        ms <= limitMs &&
        peakBytes <= LIMITS.bytes &&
        replyBytes <= LIMITS.replyBytes &&
        Math.max(cpu, requests) <= 11,
    };
  });
}
