import { qualified } from "../../domain/base/names.ts";
import { count } from "../../domain/base/wording.ts";
import type { ClusterView } from "../../domain/report/cluster-view.ts";
import { describeLeftover, removalCommand } from "../leftovers.ts";
import { shellFor } from "../shell-commands.ts";
import { escapeControls } from "../text.ts";
import type { TerminalStyle } from "./style.ts";

const MAX_LISTED = 3;

/** The worst few, and the command for the first that has one. There are no lines where there is nothing to say. */
export function leftoverLines(cluster: ClusterView, { paint, origin }: TerminalStyle): string[] {
  const { leftovers = [], leftoverCheck } = cluster;
  if (!leftoverCheck || (leftovers.length === 0 && leftoverCheck.isComplete)) return [];
  const checked = escapeControls(leftoverCheck.detail);
  if (leftovers.length === 0) return [checked];
  const shell = shellFor(cluster, origin);
  const [removal = []] = leftovers.flatMap((one) => {
    const command = removalCommand(one, shell);
    return command ? [[`  To remove ${qualified(one)}:`, `    ${command}`]] : [];
  });
  return [
    paint(
      "warn",
      `${count(leftovers.length, "ServiceAccount has", "ServiceAccounts have")} rights, but no token and no known user:`,
    ),
    ...leftovers
      .slice(0, MAX_LISTED)
      .map((one) => escapeControls(`  ${qualified(one)}: ${describeLeftover(one)}`)),
    `  ${checked}${leftovers.length > 1 ? " --output html lists them all, with their commands." : ""}`,
    ...removal,
  ];
}
