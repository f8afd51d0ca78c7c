# A policy with every key and every way to write a period. Pinning keeps a copy, which must stay valid.
mode: enforce
unusedFor: 13w
noticeFor: 0
deleteAfter: 720h
justifyFor: 52w
justify: { reasonPattern: 'SEC-\d+', reviewFrom: high }
kinds: [auto-generated, manual]
budget: { invalidationsPerDay: 20, deletionsPerDay: "10", evictionsPerDay: 0 }
onLockout: restore
exempt:
  - { namespace: "dr-*", name: failover, until: "2099-06-30", reason: yearly drill }
  - { namespace: [lab, "test-*"], name: [runner, "probe-?"] }
references: { skip: ["*.example.com"] }
admission: { checked: [ValidatingAdmissionPolicy/require-team] }
ownerFrom: [team]
owners: { "kube-*": platform }
impersonate: { payments: janitor }
audit: push
stale: { maxTokenAge: 90d, evictBefore: 7d }
fleet: [{ account: "111122223333", regions: [eu-west-1], tags: { stage: prod } }]
notify:
  - { owner: delivery, namespace: [ci, "build-*"], cluster: "prod-*", slack: "env:SLACK_DELIVERY" }
  - { webhook: "ssm:/token-reaper/hook", signingKey: "ssm:/token-reaper/hook-key" }
overrides:
  - match: { cluster: "prod-*", account: 111122223333, region: eu-west-1, tags: { stage: prod } }
    mode: Report
    unusedFor: 180d
    noticeFor: 14d
    deleteAfter: never
    stale: { maxTokenAge: 24h, evictBefore: never }
  - match: { cluster: [lab, "test-*"], region: ["eu-*", "us-*"] }
    justifyFor: 90d
    kinds: [manual]
    budget: { invalidationsPerDay: 5, deletionsPerDay: 5, evictionsPerDay: 1 }
    onLockout: alert
    exempt: [{ namespace: scratch, name: "*", until: "2099-06-30", reason: experiments }]
    ownerFrom: [owner]
    impersonate: { scratch: janitor }
    audit: "off"
  - { match: { namespace: ["payments-*", shop] }, mode: enforce, kinds: [auto-generated] }
