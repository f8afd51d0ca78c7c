# The policy that `npm run deploy` ships. docs/reference/policy.md has every key and its default.
mode: report

# Empty: the account and region that the stack is in.
fleet: []
#  - { account: "111122223333", regions: [eu-west-1, us-east-1] }
#  - { account: "444455556666", regions: [eu-west-1], tags: { env: prod } }

# Move clusters to enforce one at a time, each after `token-reaper onboard --enforce`.
overrides: []
#  - { match: { cluster: staging-eu }, mode: enforce }
