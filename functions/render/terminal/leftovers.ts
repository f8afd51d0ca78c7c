import { qualified } from "../../domain/base/names.ts";
import type { ClusterView } from "../../domain/report/cluster-view.ts";
import { describeLeftover, removalCommand } from "../leftovers.ts";
import { shellFor } from "../shell-commands.ts";
import { escapeControls, paragraph } from "../text.ts";
import type { TerminalStyle } from "./style.ts";

const MAX_LISTED = 3;

/** The worst few, and the command for the first that has one. There are no lines where there is nothing to say. */
export function leftoverLines(cluster: ClusterView, { paint, origin }: TerminalStyle): string[] {
  const { leftovers = [], leftoverCheck } = cluster;
  if (!leftoverCheck || (leftovers.length === 0 && leftoverCheck.isComplete)) return [];
  if (leftovers.length === 0) return paragraph(leftoverCheck.detail);
  const shell = shellFor(cluster, origin);
  const [removal = []] = leftovers.flatMap((one) => {
    const command = removalCommand(one, shell);
    return command ? [[`To remove ${escapeControls(qualified(one))}:`, `  ${command}`]] : [];
  });
  const more = leftovers.length > 1 ? " --output html lists them all, with their commands." : "";
  return [
    paint("strong", `Leftover ServiceAccounts (${leftovers.length})`),
    ...leftovers
      .slice(0, MAX_LISTED)
      .flatMap((one) => paragraph(`${qualified(one)}: ${describeLeftover(one)}`)),
    ...paragraph(leftoverCheck.detail + more),
    ...removal,
  ];
}
