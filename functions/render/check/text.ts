import { uniq } from "es-toolkit";
import { count, figure } from "../../domain/base/wording.ts";
import type { CheckResult, Item } from "../../domain/check/result.ts";
import type { TerminalStyle } from "../terminal/style.ts";
import { table } from "../terminal/table.ts";
import { blocks, paragraph } from "../text.ts";

export function tokenOf({ namespace, name }: Item): string {
  if (name === null) return "a token with no Secret";
  return namespace === null ? name : `${namespace}/${name}`;
}

export function sentencesOf({ detail, via, fleet }: Item): string[] {
  return [via ? `${detail} It is built by ${via}.` : detail, ...(fleet ? [fleet.detail] : [])];
}

function rows(items: Item[]): string[] {
  return table(
    ["PLACE", "TOKEN", "VERDICT"],
    items.map((item) => ({
      cells: [
        `${item.file}:${item.line}${item.endLine > item.line ? `-${item.endLine}` : ""}`,
        tokenOf(item),
        item.kind,
      ],
      notes: sentencesOf(item),
    })),
  );
}

export function checkText(
  { files, findings, justified, errors }: CheckResult,
  { paint }: TerminalStyle,
): string {
  const advice = uniq(findings.flatMap(({ advice }) => advice ?? []));
  const passedOver = [
    files.binary > 0 && count(files.binary, "binary file"),
    files.linksOutside > 0 && count(files.linksOutside, "link that leads outside", "links that lead outside"),
  ].filter(Boolean);
  const summary = [
    `${findings.length > 0 ? count(findings.length, "finding") : "No finding"} in ${count(files.read, "file")}.`,
    justified.length > 0 && `${figure(justified.length)} justified.`,
    passedOver.length > 0 && `Passed over ${passedOver.join(" and ")}.`,
    errors.length > 0 && "This is incomplete: see the errors.",
  ];
  return blocks(
    justified.length > 0 ? [paint("strong", "Justified"), ...rows(justified)] : [],
    findings.length > 0 ? [paint("bad", "Findings"), ...rows(findings)] : [],
    // One piece of advice can hold another whole.
    ...advice
      .filter((one) => !advice.some((other) => other !== one && other.includes(one)))
      .map((one) => paragraph(one)),
    paragraph(summary.filter(Boolean).join(" ")),
  );
}
