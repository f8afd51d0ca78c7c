import type { Tally } from "./world/tally.ts";

/** Fewer than this may miss a rare event by chance. */
const ENOUGH_TO_COUNT = 2000;

/** At least this many in 1,000 histories: a third, or less, of what they give. */
const FLOORS = {
  invalidation: 350,
  deletion: 350,
  "notice delivered": 350,
  "adoption delivered": 350,
  "lockout delivered": 100,
  "lockout lifted": 1,
  "restore delivered": 100,
  "revocation delivered": 55,
  "revoked-token-tried delivered": 10,
  "revocation-lifted delivered": 7,
  "re-creation delivered": 7,
  "blind delivered": 100,
  "budget spent to its limit": 350,
  "crash with an open intent": 75,
  "take-over": 9,
  "write that outlived its job": 12,
  "request that met an open intent": 4,
  "race lost in the table": 1000,
  "send failed": 20,
  "send lost": 20,
  "send late": 20,
  "publish failed": 50,
  "publish lost": 50,
  "pass with a failed read": 250,
  "pass cut short by its deadline": 150,
  "table lost": 16,
  "clock set": 35,
  "invalidation of a marked token": 11,
  "audit log not read": 20,
  "revocation through another state": 7,
  "deletion after another state's invalidation": 2,
  "history with a second cluster": 35,
  "hold by a spent budget": 90,
  eviction: 25,
  "eviction from a DaemonSet": 3,
  "eviction from a StatefulSet": 9,
  "eviction after another in its workload": 5,
  "eviction refused by a disruption budget": 15,
  "eviction settled by another job": 9,
  "pod spared for want of a controller": 40,
  "stale-resolved delivered": 4,
  "step under an admission rule": 4,
  "token kept by a failed dry run": 20,
  "write as a tenant": 100,
  "write refused to a tenant": 50,
  "narrowed pass": 125,
  "write by a narrowed pass": 2,
  "clock set back during a job": 90,
  "clock set forward during a job": 85,
  "job stopped by a jump of its clock": 150,
  "notification taken by a channel": 600,
  "message to a destination that is down": 170,
  "look under another policy": 75,
  "use whose stamp was blocked": 90,
  "Secret created again": 50,
  "table restored from a copy": 22,
  "step after a new notice from a restored table": 30,
  "summary delivered": 400,
  "summary after a lost table": 25,
  "exemption that a first pass kept quiet": 80,
  "creation delivered": 45,
  "awakening delivered": 80,
  "working token seen unused": 500,
  "exposure delivered": 70,
  "escalation delivered": 50,
  "exemption delivered": 200,
  "exemption-lifted delivered": 150,
  "exemption that ran out": 140,
  "quiet pass": 110,
  "notice that a channel filters out": 80,
  "invalidation of a token annotated to retire": 15,
  "period of a campaign": 190,
  "campaign-reminder delivered": 150,
  "owner who had to be reminded": 110,
  "reminder repeated after a crash": 2,
  "campaign's task cut short by its deadline": 7,
  // This one is a share: most histories use the default.
  "history under the default notice": 550,
  "simulated day": 200_000,
};

/** What happened too seldom for the run to say anything about it. */
export function belowFloors(tally: Tally): string[] {
  const histories = tally.of("history");
  if (histories < ENOUGH_TO_COUNT) return [];
  return Object.entries(FLOORS)
    .map(([what, floor]) => ({ what, least: (floor * histories) / 1000 }))
    .filter(({ what, least }) => tally.of(what) < least)
    .map(({ what, least }) => `${what}: ${tally.of(what)}, and at least ${least} were expected`);
}
