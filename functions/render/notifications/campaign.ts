import { partition, uniq } from "es-toolkit";
import { qualified } from "../../domain/base/names.ts";
import { count, figure } from "../../domain/base/wording.ts";
import { type CampaignMessage, isOverdue, type OwnerProgress } from "../../domain/campaign/messages.ts";
import type { OpenToken } from "../../domain/campaign/open-tokens.ts";
import { labelsAmong } from "../../domain/fleet/cluster-label.ts";
import { REASON_PLACEHOLDER } from "../../domain/tokens/keep-command.ts";
import { commandLine, shellFor } from "../shell-commands.ts";
import { ANY_TOKEN, type Draft, describeRisk, type Item, type MessagePart, type Readers } from "./parts.ts";

// A reminder is one message, so it must fit in one post to Slack. These limits leave room for the longest names.
const ROOM = { withCommands: 4500, list: 1800, owners: 4000 };
const MAX_WITH_COMMANDS = 6;

export function campaignDraft(message: CampaignMessage, readers: Readers): Draft {
  const { type, owner, why, evidence } = message;
  const parts = type === "campaign-reminder" ? reminder(message, readers) : progress(message);
  const blind = `These clusters could not be seen, so their tokens are as last seen, or missing: ${evidence.blind}.`;
  const whose = type === "campaign-progress" ? "the campaign" : (owner ?? "no owner");
  return { subject: `${whose}: ${why}`, parts: [...parts, ...(evidence.blind ? [{ text: blind }] : [])] };
}

/** As many of the first items as take up no more than `room` characters. */
function fitting(items: Item[], room: number): Item[] {
  let left = room;
  return items.filter((item) => {
    left -= JSON.stringify(item).length;
    return left >= 0;
  });
}

/** A list that ends by saying how many of `total` it had no room for. */
function listOf(heading: string, items: Item[], total: number): MessagePart[] {
  const more = total > items.length ? [{ text: `${figure(total - items.length)} more.`, actions: [] }] : [];
  return total > 0 ? [{ heading, items: [...items, ...more] }] : [];
}

function namer(tokens: OpenToken[]): (token: OpenToken) => string {
  const labelOf = labelsAmong(tokens.map(({ cluster }) => cluster));
  return (token) =>
    `${qualified(token)} in ${labelOf(token.cluster)} (${describeRisk(token.severity, token.power)})`;
}

function describeUse({ lastUsed, caller }: OpenToken): string {
  if (lastUsed === null) return "No use of it is known.";
  return `Last used on ${lastUsed}${caller ? `, by ${caller}` : "; no audit log has shown by whom"}.`;
}

function reminder({ tokens, evidence, at }: CampaignMessage, { origin }: Readers): MessagePart[] {
  const [unjustified, toRemove] = partition(tokens, ({ task }) => task === "justify");
  const nameOf = namer(tokens);
  const actionsFor = (token: OpenToken, name: OpenToken | typeof ANY_TOKEN = token): Item["actions"] => {
    const shell = shellFor(name === token ? token.cluster : { id: null, name: "CONTEXT" }, origin);
    const keep = { purpose: "To keep it:", command: shell.kubectlKeep(name, token.keepUntil) };
    return [
      ...(token.needsReview && name === token ? [] : [keep]),
      { purpose: "To retire it:", command: shell.kubectlRetire(name) },
    ];
  };
  const textOf = (token: OpenToken): string =>
    [
      `${nameOf(token)}: ${describeUse(token)}`,
      token.whyUnjustified,
      token.needsReview &&
        "To keep it, ask the platform team: only the policy file or the API can justify it.",
      token.managedBy && `It comes from ${token.managedBy}, so put the annotations there too.`,
    ]
      .filter(Boolean)
      .join(" ");

  const whole = unjustified
    .slice(0, MAX_WITH_COMMANDS)
    .map((one) => ({ text: textOf(one), actions: actionsFor(one) }));
  const worst = fitting(whole, ROOM.withCommands);
  const others = unjustified.slice(worst.length);
  const [next] = others;
  const brief = others.map((one) => ({ text: `${nameOf(one)}: ${describeUse(one)}`, actions: [] }));
  const shown = [...worst, ...fitting(brief, ROOM.list)];
  const total = Number(evidence.unjustified);
  const removals = toRemove.map((one) => ({
    text: `${nameOf(one)}: remove it from ${one.managedBy}.`,
    actions: [],
  }));
  const { justifyBy = "" } = evidence;
  const isLate = isOverdue(justifyBy ?? "", Date.parse(at));
  return [
    ...(unjustified.length > 0
      ? [
          {
            text: `Each long-lived token needs a reason to stay, or must be retired. ${isLate ? `That was due on ${justifyBy}.` : `Please answer by ${justifyBy}.`}`,
          },
        ]
      : []),
    ...listOf("Unjustified, the worst first", shown, total),
    ...(next
      ? [
          {
            text: "To keep or retire one of the others, run the first or the second of these:",
            commands: actionsFor(next, ANY_TOKEN).map(({ command }) => command),
          },
        ]
      : []),
    ...hints(unjustified, total > shown.length, origin),
    ...listOf(
      "Invalidated, and waiting to be removed where they are declared",
      fitting(removals, ROOM.list),
      Number(evidence.toRemove),
    ),
    ...(toRemove.length > 0
      ? [
          {
            text: "They would come back if token-reaper deleted them. In a repository, token-reaper check finds the lines.",
          },
        ]
      : []),
  ];
}

function hints(unjustified: OpenToken[], hasMore: boolean, origin: Readers["origin"]): MessagePart[] {
  const [first] = unjustified;
  if (!first) return [];
  const patterns = uniq(unjustified.flatMap(({ reasonPattern }) => reasonPattern ?? []));
  const text = [
    `Write your reason in place of ${REASON_PLACEHOLDER}.`,
    patterns.length > 0 && `A reason to keep a token must match ${patterns.slice(0, 3).join(" or ")}.`,
    "A token that you retire is invalidated only once nobody uses it, and after a notice.",
    unjustified.some(({ isOnlyReported }) => isOnlyReported) &&
      "Where the policy only reports, nothing is invalidated, so delete the Secret yourself once its clients have moved.",
  ];
  const shell = shellFor({ id: null, name: "CONTEXT" }, origin);
  return [
    { text: text.filter(Boolean).join(" ") },
    ...(first.ownerKey
      ? [
          {
            text: "If a token is not yours, say whose it is:",
            commands: [shell.kubectlHandOver(ANY_TOKEN, first.ownerKey)],
          },
        ]
      : []),
    ...(hasMore
      ? [
          {
            text: "To list all of them:",
            commands: [commandLine("token-reaper", "scan", "-n", "NAMESPACE", "--context", "CONTEXT")],
          },
        ]
      : []),
  ];
}

function progress({ owners = [], tokens, evidence, why }: CampaignMessage): MessagePart[] {
  const itemOf = (one: OwnerProgress): Item => {
    const { owner, unjustified, toRemove, justified, retiring, hasChannel } = one;
    const counts = Object.entries({ unjustified, "to remove": toRemove, justified, retiring }).filter(
      ([, n]) => n > 0,
    );
    const unreached =
      owner !== null && !hasChannel && unjustified + toRemove > 0 ? " It has no channel of its own." : "";
    return {
      text: `${owner ?? "No owner"}: ${counts.map(([name, n]) => `${figure(n)} ${name}`).join(", ")}.${unreached}`,
      actions: [],
    };
  };
  const [overdue, others] = partition(owners, (one) => one.overdue);
  const late = fitting(overdue.map(itemOf), ROOM.owners);
  const nameOf = namer(tokens);
  const unowned = owners.find(({ owner }) => owner === null);
  const unownedItems = tokens.map((one) => ({ text: `${nameOf(one)}: ${describeUse(one)}`, actions: [] }));
  const done = owners.filter((one) => one.unjustified + one.toRemove === 0).length;
  return [
    { text: `Left to do: ${why}. ${count(done, "owner has", "owners have")} finished.` },
    ...listOf(`Overdue since ${evidence.justifyBy}`, late, overdue.length),
    ...listOf(
      "By owner",
      fitting(others.map(itemOf), ROOM.owners - JSON.stringify(late).length),
      others.length,
    ),
    ...listOf(
      "Tokens with no owner",
      fitting(unownedItems, 2 * ROOM.list),
      unowned ? unowned.unjustified + unowned.toRemove : 0,
    ),
    ...(tokens.length > 0
      ? [{ text: "The policy's owners can give the tokens of a namespace an owner." }]
      : []),
  ];
}
