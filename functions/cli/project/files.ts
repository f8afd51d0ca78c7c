const POLICY = `# yaml-language-server: $schema=node_modules/token-reaper/dist/policy.schema.json

# The policy that \`npm run deploy\` ships. node_modules/token-reaper/docs/reference/policy.md has every key.

# report changes no token. Move clusters to enforce one at a time, under overrides.
mode: report

# Tokens that Kubernetes made before 1.24, and those that people made.
kinds: [auto-generated, manual]

# With no entries, the account and region that the stack is in.
fleet:
#  - { account: "111122223333", regions: [eu-west-1, us-east-1] }
#  - { account: "444455556666", regions: [eu-west-1], tags: { env: prod } }
#  - { units: [ou-abcd-11111111], regions: [eu-west-1] }
#  - { exclude: { clusters: ["lab-*"] } }

# Tokens that must stay, however long they go unused.
exempt:
#  - { namespace: "dr-*", name: failover, reason: yearly drill }

# Slack channels and webhooks. Each URL is kept in SSM, under /token-reaper/.
notify:
#  - { slack: "ssm:/token-reaper/platform" }

# Add a cluster after \`token-reaper onboard CLUSTER --apply --enforce --policy policy.yml\`.
overrides:
#  - { match: { cluster: staging-eu }, mode: enforce }
`;

const parameters = (
  region: string,
): string => `# Where the stack is. Changing this later makes a second stack, and leaves the first running.
region: ${region}

# node_modules/token-reaper/docs/deploy.md has every parameter and its default.
# Add a key beside \`default\` for each stage that differs.
params:
  default:
    # Gets digests, lockouts and alarms.
    email: ""
    # schedule: rate(1 hour)

    # For clusters with private endpoints.
    # subnets: subnet-0a1b2c3d,subnet-1a2b3c4d
    # securityGroups: sg-0a1b2c3d
`;

const STACK = `// The stack comes from the installed package. Your settings are in parameters.yml and policy.yml.
import { stack } from "token-reaper";

export default stack(import.meta.dirname);
`;

/** The files of a new project, by name. */
export function projectFiles(region: string): Record<string, string> {
  return { "policy.yml": POLICY, "parameters.yml": parameters(region), "serverless.mjs": STACK };
}

export const IGNORED = ["node_modules/", ".build/", ".serverless/"];
