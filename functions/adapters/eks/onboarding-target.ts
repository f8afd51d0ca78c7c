import {
  CloudWatchLogsClient,
  DeleteSubscriptionFilterCommand,
  PutSubscriptionFilterCommand,
  paginateDescribeSubscriptionFilters,
} from "@aws-sdk/client-cloudwatch-logs";
import {
  AssociateAccessPolicyCommand,
  CreateAccessEntryCommand,
  DeleteAccessEntryCommand,
  DescribeAccessEntryCommand,
  EKSClient,
  paginateListAssociatedAccessPolicies,
  UpdateAccessEntryCommand,
} from "@aws-sdk/client-eks";
import { GetRoleCommand, IAMClient } from "@aws-sdk/client-iam";
import type { AccessPolicy, Filter } from "../../domain/access/onboarding.ts";
import { ClusterError, InputError, messageOf, RequestError } from "../../domain/base/errors.ts";
import { logGroupOf, parseClusterArn, roleArn } from "../../domain/kubernetes/eks-address.ts";
import type { OnboardingTarget } from "../../ports/onboarding.ts";
import { isAwsError } from "../aws/client-options.ts";
import { installer } from "../kubernetes/installer.ts";
import { accounts, DEFAULT_ACCESS_ROLE } from "./accounts.ts";
import { eksEndpoint } from "./eks-endpoint.ts";
import { accessTo, clientConfig, describeCluster, toCluster } from "./fleet.ts";

function failure(what: string, cause: unknown, fix = ""): ClusterError {
  return new ClusterError(`could not ${what}: ${messageOf(cause)}${fix}`, { cause });
}

/** Uses the caller's own credentials, because the access role may not grant itself access. */
export async function onboardingTarget(
  nameOrArn: string,
  accessRole = DEFAULT_ACCESS_ROLE,
): Promise<OnboardingTarget> {
  const aws = accounts({ accessRole, assumeAtHome: false });
  const { partition, account, region } = await aws.home();
  const address = parseClusterArn(nameOrArn) ?? { partition, account, region, name: nameOrArn };
  const { name } = address;
  if (address.account !== account) {
    throw new InputError(
      `${name} is in account ${address.account}, and these credentials are for ${account}; set AWS_PROFILE to an administrator of that account`,
    );
  }
  const described = await describeCluster(aws, address);
  if (!described) {
    throw new RequestError(
      "not-found",
      `account ${account} has no cluster ${name} in ${address.region}; for another region give the cluster's ARN, and for another account set AWS_PROFILE`,
    );
  }
  const access = await accessTo(aws, address, described);
  if (!access) throw new ClusterError(`${name} is ${described.status}; try again once it is ACTIVE`);

  const unauthorizedHint = `the cluster does not know ${access.principal}; use an administrator's credentials`;
  const endpoint = { ...eksEndpoint(access), unauthorizedHint };
  const eks = new EKSClient(clientConfig(aws, address));
  const logs = new CloudWatchLogsClient(clientConfig(aws, address));
  const iam = new IAMClient(clientConfig(aws, address));
  const logGroupName = logGroupOf(name);
  const entryKey = { clusterName: name, principalArn: roleArn(address, accessRole) };

  return {
    address,
    cluster: toCluster(address, described),
    minor: Number(described.version?.split(".")[1]),
    role: entryKey.principalArn,
    kubernetes: installer(endpoint),

    async accessEntry() {
      if (!described.accessConfig?.authenticationMode?.startsWith("API")) return "unsupported";
      try {
        const { accessEntry } = await eks.send(new DescribeAccessEntryCommand(entryKey));
        const { kubernetesGroups, username, tags, createdAt } = accessEntry ?? {};
        return {
          groups: kubernetesGroups ?? [],
          username: username ?? null,
          tags: tags ?? {},
          createdAt: createdAt ?? null,
        };
      } catch (cause) {
        if (isAwsError(cause, "ResourceNotFoundException")) return null;
        throw failure("read the access entry", cause);
      }
    },

    async saveAccessEntry({ step, groups, username, tags = {} }) {
      const entry = { ...entryKey, kubernetesGroups: groups, username: username ?? undefined };
      try {
        if (step === "create")
          await eks.send(
            new CreateAccessEntryCommand({ ...entry, ...(Object.keys(tags).length > 0 && { tags }) }),
          );
        else await eks.send(new UpdateAccessEntryCommand(entry));
      } catch (cause) {
        const fix = isAwsError(cause, "InvalidParameterException")
          ? "; if the role does not exist yet, deploy infra/access-role.yml in this account"
          : "";
        throw failure(`${step} the access entry`, cause, fix);
      }
    },

    async roleCreatedAt() {
      try {
        const { Role } = await iam.send(new GetRoleCommand({ RoleName: accessRole }));
        if (!Role?.CreateDate) throw new Error("IAM gave no date");
        return Role.CreateDate;
      } catch (cause) {
        throw failure(`read the role ${accessRole}`, cause);
      }
    },

    async associatePolicy({ arn: policyArn, scope: accessScope }) {
      await eks
        .send(new AssociateAccessPolicyCommand({ ...entryKey, policyArn, accessScope }))
        .catch((cause: unknown) => {
          throw failure(`associate ${policyArn}`, cause);
        });
    },

    async accessPolicies() {
      try {
        const policies: AccessPolicy[] = [];
        const pages = paginateListAssociatedAccessPolicies({ client: eks }, { ...entryKey });
        for await (const { associatedAccessPolicies = [] } of pages) {
          for (const { policyArn: arn = "", accessScope } of associatedAccessPolicies) {
            const { type = "namespace", namespaces } = accessScope ?? {};
            policies.push({ arn, scope: type === "cluster" ? { type } : { type, namespaces } });
          }
        }
        return policies;
      } catch (cause) {
        throw failure("list the access entry's policies", cause);
      }
    },

    async deleteAccessEntry() {
      await eks.send(new DeleteAccessEntryCommand(entryKey)).catch((cause: unknown) => {
        if (!isAwsError(cause, "ResourceNotFoundException")) throw failure("delete the access entry", cause);
      });
    },

    async filters() {
      try {
        const filters: Filter[] = [];
        const pages = paginateDescribeSubscriptionFilters({ client: logs }, { logGroupName });
        for await (const { subscriptionFilters = [] } of pages) {
          for (const { filterName = "", filterPattern = "", destinationArn = "" } of subscriptionFilters)
            filters.push({ name: filterName, pattern: filterPattern, destination: destinationArn });
        }
        return filters;
      } catch (cause) {
        if (isAwsError(cause, "ResourceNotFoundException")) return null;
        throw failure(`list the filters of ${logGroupName}`, cause);
      }
    },

    async putFilter({ name: filterName, pattern: filterPattern, destination: destinationArn }) {
      const filter = { logGroupName, filterName, filterPattern, destinationArn };
      try {
        await logs.send(new PutSubscriptionFilterCommand(filter));
        return true;
      } catch (cause) {
        if (isAwsError(cause, "LimitExceededException")) return false;
        throw failure(`subscribe ${destinationArn}`, cause);
      }
    },

    async deleteFilter(filterName) {
      await logs
        .send(new DeleteSubscriptionFilterCommand({ logGroupName, filterName }))
        .catch((cause: unknown) => {
          if (!isAwsError(cause, "ResourceNotFoundException"))
            throw failure(`delete the filter ${filterName}`, cause);
        });
    },

    close() {
      endpoint.close();
      eks.destroy();
      logs.destroy();
      iam.destroy();
    },
  };
}
