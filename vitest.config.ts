import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/sandbox/vitest/longest-first.ts";

/** `npm run test:slow` runs these. They take long and cover code that seldom changes, and CI must end within 20 minutes. */
const SLOW = [
  "test/integration/access/{doctor,onboard,reapply}.test.ts",
  "test/integration/cli/{command-input,named-cluster,package}.test.ts",
  "test/integration/history/{acceptance,limits}.test.ts",
  "test/integration/kubernetes/kubeconfig.test.ts",
  "test/integration/migration/migration.test.ts",
  "test/integration/pass/deadline.test.ts",
  "test/integration/report/{plan,printed-commands}.test.ts",
  "test/integration/stack/template.test.ts",
  "test/model/looks.test.ts",
  "test/unit/audit/files.test.ts",
  "test/unit/state/folder-faults.test.ts",
  "test/sandbox/tests/integration/*.test.ts",
];

const WITH_SERVERS = {
  globalSetup: ["test/sandbox/vitest/prepare.ts"],
  setupFiles: ["test/sandbox/vitest/one-day.ts"],
};

export default defineConfig({
  test: {
    // Each integration file runs a control plane of its own, and spends part of its time waiting for it.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    testTimeout: 120_000,
    hookTimeout: 180_000,
    reporters: ["default", "./test/sandbox/vitest/missing-tools.ts"],
    setupFiles: ["test/sandbox/vitest/isolate.ts"],
    projects: [
      {
        extends: true,
        test: { name: "unit", include: ["test/**/unit/**/*.test.ts", "test/model/*.test.ts"], exclude: SLOW },
      },
      {
        extends: true,
        test: {
          name: "integration",
          include: ["test/**/integration/**/*.test.ts"],
          exclude: SLOW,
          ...WITH_SERVERS,
        },
      },
      { extends: true, test: { name: "slow", include: SLOW, ...WITH_SERVERS } },
    ],
  },
});
