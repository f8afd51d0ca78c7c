import { type Command, Option } from "commander";
import { InputError } from "../domain/base/errors.ts";
import { severity } from "../domain/events/severity.ts";

/** Adds `--min-severity`, which `styleOf` hands to the table. No job sees it, so it cannot change what a pass does. */
export function withMinSeverity(command: Command): Command {
  const help = "list only tokens of this severity or worse; alerts and this run's steps are always printed";
  return command
    .addOption(new Option("--min-severity <level>", help).choices(severity.options))
    .hook("preAction", () => {
      const { minSeverity, output } = command.opts();
      if (minSeverity !== undefined && output !== "table")
        throw new InputError(
          `--min-severity narrows only the table. --output ${output} holds every token, with its severity.`,
        );
    });
}
