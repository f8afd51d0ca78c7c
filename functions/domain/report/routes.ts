import * as z from "zod";
import { clusterRefSchema, namespaceName, tokenNameSchema } from "../base/names.ts";
import { holdsToken } from "../base/redact.ts";
import { daySchema } from "../base/time.ts";
import { severity } from "../events/severity.ts";
import { pauseSchema } from "../fleet/pause.ts";
import { runViewSchema } from "../fleet/run.ts";
import { historyEntrySchema } from "../history/history-entry.ts";
import { staleState } from "../stale/finding.ts";
import { MAX_COPIES, searchedCopySchema } from "../tokens/copies.ts";
import { disposition } from "../tokens/register.ts";
import { tokenState } from "../tokens/rules/decide.ts";
import { clusterWithAlertsSchema, staleViewSchema } from "./cluster-view.ts";
import { evidenceRowSchema } from "./evidence-view.ts";
import { clusterPlanSchema } from "./plan.ts";
import { explanationSchema, tokenChangeSchema, tokenReason, tokenViewSchema } from "./token-view.ts";

const cluster = z.string().min(1).max(300).optional().describe("A cluster's name or ARN.");
const reason = z
  .string("expected a reason")
  .trim()
  .min(1, "expected a reason")
  .max(500)
  .refine((text) => !holdsToken(text), "it holds what looks like a token, which is never stored");
const runId = z.uuid("expected a run's id");
const run = runId
  .optional()
  .describe("Gives what this dry run found, or sets `applied` for what this run did.");

/** The formats of the whole report. Each needs an entry in render/formats.ts. */
export const reportFormat = z.enum(["json", "csv", "html"]);
export type ReportFormat = z.infer<typeof reportFormat>;

const paging = {
  limit: z.coerce.number().int().min(1).max(1000).default(200),
  cursor: z.string().max(2000).optional().describe("The `next` of the page before."),
};

const scope = {
  namespace: namespaceName.optional().describe("Leaves out all that lies outside this namespace."),
  owner: z.string().min(1).max(300).optional().describe("Leaves out all that has another owner, or none."),
};

const OUT_OF_ORDER = { path: ["to"], message: "expected a date on or after from" };

function areInOrder({ from, to }: { from?: string | undefined; to?: string | undefined }): boolean {
  return !from || !to || from <= to;
}

const oneToken = { ...tokenNameSchema.shape, cluster };
const tokenRequest = {
  ...oneToken,
  uid: z.string().max(100).optional().describe("Answers 409 if the Secret has another UID."),
};

const searchedCopies = z.array(searchedCopySchema).max(MAX_COPIES);

function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next: z.ZodNullable<z.ZodString> }> {
  return z.object({
    items: z.array(item),
    next: z.string().nullable().describe("Only null ends a list: a page can be empty."),
  });
}

const pauseChangeSchema = z.object({
  /** Null for the whole fleet. */
  cluster: clusterRefSchema.nullable(),
  changed: z.boolean(),
  /** The pause that is in force afterwards. The fleet's outlasts the resumption of one cluster. */
  paused: pauseSchema.nullable(),
});

const destinationsSchema = z.object({
  topic: z.string(),
  subscribers: z.number(),
  /** Whether a subscriber or a rule gets a notice of any owner and cluster, and what could not be read to tell. */
  listeners: z.object({ getEveryNotice: z.boolean(), doubt: z.string().nullable() }),
  channels: z.array(z.object({ name: z.string(), matchesAll: z.boolean(), failure: z.string().nullable() })),
});

/** The HTTP API. The handler, the command's client and the OpenAPI document are all made from this table. */
export const ROUTES = {
  clusters: {
    method: "GET",
    path: "/clusters",
    summary: "Clusters, with their status, audit coverage and last pass",
    input: z.strictObject({ cluster, ...scope, run, ...paging }),
    output: pageOf(clusterWithAlertsSchema),
  },
  tokens: {
    method: "GET",
    path: "/tokens",
    summary:
      "Token Secrets. Deleted ones are listed only with state=deleted, or for the run that deleted them",
    input: z.strictObject({
      cluster,
      namespace: namespaceName.optional(),
      owner: z.string().optional(),
      state: tokenState.optional(),
      reason: tokenReason.optional(),
      disposition: disposition.optional(),
      severity: severity.optional(),
      copied: z.enum(["true"]).optional().describe("Only the tokens of which a copy is known."),
      run,
      ...paging,
    }),
    output: pageOf(tokenViewSchema.extend({ cluster: clusterRefSchema })),
  },
  stale: {
    method: "GET",
    path: "/stale",
    summary: "Workloads that send a stale token. Resolved ones are listed only with state=resolved",
    input: z.strictObject({
      cluster,
      namespace: namespaceName.optional(),
      owner: z.string().optional(),
      state: staleState.optional(),
      run,
      ...paging,
    }),
    output: pageOf(staleViewSchema.extend({ cluster: clusterRefSchema })),
  },
  explain: {
    method: "GET",
    path: "/tokens/{namespace}/{name}",
    summary: "One token, with its evidence and history",
    input: z.strictObject(oneToken),
    output: explanationSchema,
  },
  history: {
    method: "GET",
    path: "/history",
    summary: "Transitions, pauses, exemptions and blind periods between two dates, both included",
    input: z
      .strictObject({ cluster, ...scope, from: daySchema.optional(), to: daySchema.optional(), ...paging })
      .refine(areInOrder, OUT_OF_ORDER),
    output: pageOf(historyEntrySchema),
  },
  evidence: {
    method: "GET",
    path: "/evidence",
    summary:
      "For two dates, both included: each cluster's policies and gaps, then each token that existed there",
    input: z
      .strictObject({ cluster, ...scope, from: daySchema, to: daySchema, ...paging })
      .refine(areInOrder, OUT_OF_ORDER),
    output: pageOf(evidenceRowSchema),
  },
  report: {
    method: "GET",
    path: "/report",
    summary: "The fleet report, as one page of HTML, as CSV or as JSON",
    input: z.strictObject({ cluster, ...scope, format: reportFormat.default("html") }),
    output: z.string(),
  },
  notifications: {
    method: "GET",
    path: "/notifications",
    summary:
      "The SNS topic, how many have confirmed a subscription to it, and whether each channel's secrets resolve",
    input: z.strictObject({}),
    output: destinationsSchema,
  },
  testChannels: {
    method: "POST",
    path: "/notifications/test",
    summary: "Post a test message to each channel of the policy",
    input: z.strictObject({}),
    output: destinationsSchema,
  },
  version: {
    method: "GET",
    path: "/version",
    summary: "The deployed release, and the hash of the deployed policy before any override",
    input: z.strictObject({}),
    output: z.object({ version: z.string(), policy: z.string() }),
  },
  fleet: {
    method: "GET",
    path: "/fleet",
    summary: "The entries of the policy's fleet that matched no cluster at the last pass",
    input: z.strictObject({}),
    output: z.object({ warnings: z.array(z.object({ message: z.string() })) }),
  },
  plan: {
    method: "POST",
    path: "/plan",
    summary: "What a draft policy would change, cluster by cluster. Nothing is written",
    input: z.strictObject({ policy: z.string().describe("The draft, as YAML."), cluster, ...paging }),
    output: pageOf(clusterPlanSchema),
  },
  run: {
    method: "GET",
    path: "/runs/{id}",
    summary: "How far a scan or a restore of many tokens has come",
    input: z.strictObject({ id: runId }),
    output: runViewSchema,
  },
  startScan: {
    method: "POST",
    path: "/scans",
    summary: "Start a scan of one cluster or the fleet",
    input: z.strictObject({ cluster, ...scope, dryRun: z.boolean().default(false) }),
    output: runViewSchema,
  },
  startRestoreAll: {
    method: "POST",
    path: "/restores",
    summary: "Start to restore all that we invalidated for disuse, or all since a date",
    input: z.strictObject({ cluster, since: daySchema.optional(), reason: reason.optional() }),
    output: runViewSchema,
  },
  restore: {
    method: "POST",
    path: "/tokens/{namespace}/{name}/restore",
    summary: "Make an invalidated token work again",
    input: z.strictObject({ ...tokenRequest, reason: reason.optional() }),
    output: tokenChangeSchema,
  },
  revoke: {
    method: "POST",
    path: "/tokens/{namespace}/{name}/revoke",
    summary: "Invalidate a leaked token now, whatever would keep it",
    input: z.strictObject({ ...tokenRequest, reason }),
    output: tokenChangeSchema,
  },
  exempt: {
    method: "POST",
    path: "/tokens/{namespace}/{name}/exempt",
    summary: "Keep a token until a date, that day included",
    input: z.strictObject({ ...tokenRequest, until: daySchema, reason: reason.optional() }),
    output: tokenChangeSchema,
  },
  liftExemption: {
    method: "POST",
    path: "/tokens/{namespace}/{name}/lift-exemption",
    summary: "End an exemption that was made through this API",
    input: z.strictObject({ ...tokenRequest, reason: reason.optional() }),
    output: tokenChangeSchema,
  },
  retire: {
    method: "POST",
    path: "/tokens/{namespace}/{name}/retire",
    summary:
      "Mark a token that is being replaced, so that it is retired once it has been quiet for some days",
    input: z.strictObject({
      ...tokenRequest,
      reason,
      quietForDays: z
        .int()
        .min(1)
        .max(36_500)
        .optional()
        .describe("At most the policy's unusedFor. By default 7."),
      ignoreReferences: z
        .boolean()
        .optional()
        .describe("Sets aside what refers to the token now. A new reference still keeps it."),
    }),
    output: tokenChangeSchema,
  },
  liftRetirement: {
    method: "POST",
    path: "/tokens/{namespace}/{name}/lift-retirement",
    summary: "Remove the mark for retirement",
    input: z.strictObject({ ...tokenRequest, reason: reason.optional() }),
    output: tokenChangeSchema,
  },
  recordCopies: {
    method: "POST",
    path: "/tokens/{namespace}/{name}/copies",
    summary: "Record where identify has found a token's value, which keeps it, and where it no longer does",
    input: z.strictObject({ ...tokenRequest, found: searchedCopies, gone: searchedCopies }),
    output: tokenChangeSchema,
  },
  pause: {
    method: "POST",
    path: "/pause",
    summary: "Hold invalidations, deletions and evictions in one cluster or everywhere",
    input: z.strictObject({ cluster, reason: reason.optional() }),
    output: pauseChangeSchema,
  },
  resume: {
    method: "POST",
    path: "/resume",
    summary: "End the pause of one cluster, or that of the fleet",
    input: z.strictObject({ cluster, reason: reason.optional() }),
    output: pauseChangeSchema,
  },
  offboard: {
    method: "POST",
    path: "/offboard",
    summary:
      "Pause a cluster and close its records. Answers 409 while it holds a token that we invalidated for disuse",
    input: z.strictObject({ cluster: cluster.unwrap(), reason: reason.optional() }),
    output: z.object({ cluster: clusterRefSchema, changed: z.boolean() }),
  },
} as const;

export type RouteName = keyof typeof ROUTES;
export type Input<Name extends RouteName> = z.output<(typeof ROUTES)[Name]["input"]>;
export type Output<Name extends RouteName> = z.output<(typeof ROUTES)[Name]["output"]>;

export const ROUTE_NAMES = Object.keys(ROUTES).filter((name): name is RouteName => name in ROUTES);

// TypeScript cannot tie a route's name to its own schema, so these two say so for it.
export function parseInput<Name extends RouteName>(name: Name, fields: unknown): Input<Name> {
  return ROUTES[name].input.parse(fields) as Input<Name>;
}

export function parseOutput<Name extends RouteName>(name: Name, answer: unknown): Output<Name> {
  return ROUTES[name].output.parse(answer) as Output<Name>;
}

/** The routes that answer 202 with a run to poll. */
export function startsRun(name: string): boolean {
  return name === "startScan" || name === "startRestoreAll";
}
