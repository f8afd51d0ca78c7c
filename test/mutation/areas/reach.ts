import type { Change } from "../mutants.ts";

const TRANSPORT = "adapters/kubernetes/transport";

export default [
  [`${TRANSPORT}/http.ts`, "raw : redactReply(raw)", "raw : raw", ["kubernetes/no-value"]],
  [`${TRANSPORT}/redact-reply.ts`, "if (!page || !original)", "if (true)", ["kubernetes/redact"]],
  ["domain/base/redact.ts", "[0, 1, 2, 3]", "[0]", ["kubernetes/redact"]],
  ["domain/base/redact.ts", "END_OF_LONG_LINE.test(text)", "false", ["kubernetes/redact"]],
  ["adapters/audit-log/event-fields.ts", "redactTokens(value);", "value;", ["kubernetes/redact"]],
  ["adapters/state/records.ts", "item.format < 3", "false", ["kubernetes/redact"]],
  [`${TRANSPORT}/kubeconfig/kuberc.ts`, "return program;", "return command;", ["kubernetes/kuberc"]],
  [
    `${TRANSPORT}/kubeconfig/exec-plugin.ts`,
    "allowedProgram(config.command)",
    "config.command",
    ["kubernetes/kuberc"],
  ],
] satisfies Change[];
