import type { Access } from "../../domain/access/doctor/access.ts";
import {
  type AdmissionSpecs,
  admissionFault,
  NO_ADMISSION_POLICIES,
  trialVerdict,
} from "../../domain/access/doctor/admission-check.ts";
import { type Check, MAX_NAMED, named, type Verdict } from "../../domain/access/doctor/check.ts";
import {
  callerAccesses,
  type Expectation,
  impersonationOf,
  ownAccesses,
} from "../../domain/access/doctor/expectation.ts";
import { guardVerdict } from "../../domain/access/doctor/guard-check.ts";
import {
  groupVerdicts,
  identityVerdicts,
  noIdentities,
  ownRightsVerdict,
  WIDER_RIGHTS_PROBES,
} from "../../domain/access/doctor/rights-checks.ts";
import { type TenantFacts, tenantFaults } from "../../domain/access/doctor/tenant-check.ts";
import { GUARD_NAME } from "../../domain/access/guard.ts";
import { IDENTITIES, type Identity } from "../../domain/access/identities.ts";
import { ADMISSION_POLICY_NAME, METRICS_PATH, type Tenant } from "../../domain/access/rights.ts";
import { ClusterError, orClusterError } from "../../domain/base/errors.ts";
import { qualified } from "../../domain/base/names.ts";
import { someOf } from "../../domain/base/wording.ts";
import type { Grant } from "../../domain/kubernetes/rbac.ts";
import type { Inspector } from "../../ports/inspector.ts";
import { inBatches, together } from "../base/in-batches.ts";

export interface Inspection {
  inspector: Inspector;
  /** The caller acts as a deployment does, and so should hold nothing but the group's right. */
  serviceAccounts: boolean;
  /** A scan through this kubeconfig acts with the caller's rights, and uses none of our identities. */
  hasOwnRights: boolean;
  printedAdmission(tenants: Tenant[]): AdmissionSpecs;
  expectation: Expectation;
  grants: readonly Grant[];
  /** Reports a check that failed because the cluster could not be read. */
  unread(check: string, error: ClusterError): Check[];
}

const NO_WRITERS: Verdict = { status: "skipped", detail: "no identity writes" };

/** Compares what the cluster holds with what `rbac` would install. */
export async function checkInstallation(inspection: Inspection): Promise<Check[]> {
  const { needed, present } = inspection.expectation;
  const checks: Check[] = [];
  const make = async (check: string, work: Promise<Verdict[]>): Promise<void> => {
    const verdicts = await orClusterError(work);
    checks.push(
      ...(verdicts instanceof ClusterError ? inspection.unread(check, verdicts) : named(check, ...verdicts)),
    );
  };
  if (inspection.hasOwnRights && present.length === 0) {
    await make("own-rights", checkOwnRights(inspection));
    checks.push(...named("identities", noIdentities(inspection.expectation)));
    await make("guard", checkGuard(inspection));
    return checks;
  }
  for (const identity of IDENTITIES.filter((one) => needed.includes(one) || present.includes(one)))
    await make(identity, checkIdentity(inspection, identity));
  await make("group", checkGroup(inspection));
  await make("admission-policy", checkAdmission(inspection));
  await make("impersonation", checkTenants(inspection));
  await make("guard", checkGuard(inspection));
  return checks;
}

async function refused(accesses: Access[], may: (access: Access) => Promise<boolean>): Promise<Access[]> {
  const answers = await together(accesses, may);
  return accesses.filter((_, i) => !answers[i]);
}

async function checkOwnRights({ inspector, expectation }: Inspection): Promise<Verdict[]> {
  const missing = await refused(callerAccesses(expectation), (access) => inspector.may("caller", access));
  return [ownRightsVerdict(missing, expectation)];
}

async function checkIdentity(inspection: Inspection, identity: Identity): Promise<Verdict[]> {
  const { inspector, grants, expectation } = inspection;
  const isAsked = expectation.needed.includes(identity) && expectation.present.includes(identity);
  const missing = await refused(isAsked ? ownAccesses(identity, expectation.installation) : [], (one) =>
    inspector.may(identity, one),
  );
  const lacksMetrics = isAsked && identity === "scanner" && !(await inspector.mayGet(identity, METRICS_PATH));
  return identityVerdicts(identity, missing, grants, expectation, lacksMetrics);
}

async function checkGroup({
  inspector,
  serviceAccounts,
  grants,
  expectation,
}: Inspection): Promise<Verdict[]> {
  // EKS access policies are not RBAC, so they show only in an access review that a member makes.
  const isMember =
    serviceAccounts && (await inspector.callerGroups())?.includes(expectation.installation.group);
  if (!isMember) return groupVerdicts(grants, null, expectation);
  const denied = await refused(WIDER_RIGHTS_PROBES, (access) => inspector.may("caller", access));
  const held = WIDER_RIGHTS_PROBES.filter((access) => !denied.includes(access));
  return groupVerdicts(grants, held, expectation);
}

async function checkAdmission({ inspector, printedAdmission, expectation }: Inspection): Promise<Verdict[]> {
  const { writers, admissionPolicy } = expectation.installation;
  if (writers.length === 0) return [NO_WRITERS];
  if (!admissionPolicy) return [NO_ADMISSION_POLICIES];
  const fault = admissionFault(
    await inspector.admissionSpecs(ADMISSION_POLICY_NAME),
    printedAdmission,
    expectation,
  );
  if (fault) return [fault];
  const trial = await orClusterError(inspector.tryForbiddenPatch());
  return [trialVerdict(trial instanceof ClusterError ? { notMade: trial.message } : trial)];
}

async function checkGuard({ inspector }: Inspection): Promise<Verdict[]> {
  const specs = await orClusterError(inspector.admissionSpecs(GUARD_NAME));
  if (!(specs instanceof ClusterError)) return [guardVerdict(specs)];
  // The guard is optional, so a scanner that was installed without the right to read it is no failure.
  if (specs.status === 403) return [{ status: "unknown", detail: `not checked: ${specs.message}` }];
  throw specs;
}

async function checkTenants(inspection: Inspection): Promise<Verdict[]> {
  const { installation, policy, present } = inspection.expectation;
  if (installation.writers.length === 0) return [NO_WRITERS];
  if (Object.keys(policy.impersonate).length === 0)
    return [{ status: "skipped", detail: "the policy impersonates nobody" }];
  if (installation.tenants.length === 0)
    return [{ status: "warning", detail: "no namespace matches the policy's impersonate" }];
  if (!installation.writers.every((writer) => present.includes(writer)))
    return [{ status: "unknown", detail: "not checked: the identities that write are not all installed" }];

  const found = await inBatches(installation.tenants, async (tenant) =>
    tenantFaults(tenant, await readTenant(inspection, tenant), inspection.expectation),
  );
  const faults = found.flat();
  const detail = `every write can go as ${someOf(installation.tenants.map(qualified), MAX_NAMED)}`;
  return faults.length > 0 ? faults : [{ status: "ok", detail }];
}

async function readTenant({ inspector, expectation }: Inspection, tenant: Tenant): Promise<TenantFacts> {
  const { namespace } = tenant;
  const exists = (await inspector.serviceAccounts(namespace)).some(({ name }) => name === tenant.name);
  const facts: TenantFacts = { exists, barred: [], missing: [] };
  for (const writer of expectation.installation.writers) {
    const barred = await refused(impersonationOf(tenant), (access) => inspector.may(writer, access));
    const writes = ownAccesses(writer, expectation.installation).map((access) => ({ ...access, namespace }));
    if (barred.length > 0) facts.barred.push(writer);
    else facts.missing.push(...(await refused(writes, (access) => inspector.may(writer, access, tenant))));
  }
  return facts;
}
