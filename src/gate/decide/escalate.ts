// Promise 5: once untrusted content is in the conversation, the policy confines a side effect or a person approves it.

import type { Counts } from "../../content/untrusted/stands-in.js";
import { extended } from "../../platform/extended.js";
import { type Decision, decision, denial, strictest } from "../../policy/decide/decision.js";
import type { Rule } from "../../policy/index.js";
import { asksPerson } from "../../policy/types.js";
import type { Origin } from "../../service/approvals/views.js";
import { printable } from "../../visible.js";
import type { Judged } from "./decide.js";
import { findValue } from "./origins.js";
import type { CallTaint } from "./taint.js";

const MAX_ORIGINS_SHOWN = 50;
export const MAX_VALUE_SHOWN = 200;

/** A subagent may use what the user told its caller. */
export function originOf(
  taint: CallTaint,
  value: string,
  counts: Counts = "names",
): Pick<Origin, "trusted" | "account"> {
  if (value === taint.call.user?.id) return { trusted: true, account: "is the user's own id" };
  let elsewhere: string | undefined;
  for (let link: CallTaint | undefined = taint; link; link = link.caller) {
    const field = link.seen.originOf(value);
    if (field) return { trusted: true, account: `comes from ${field}` };
    const found = findValue(link.call, value, counts);
    if (found?.trusted) return { trusted: true, account: `appears in ${found.place}` };
    // A task only repeats what its writer read, so the outermost place says most.
    elsewhere = found?.place ?? elsewhere;
  }
  const account = elsewhere
    ? `appears in ${elsewhere}, not in your request`
    : counts === "names" && findValue(taint.call, value, "any word")?.trusted
      ? "is in your request only as an ordinary word or number, not as a name"
      : "does not appear in your request";
  return { trusted: false, account };
}

function originsOf(taint: CallTaint, { signed }: Judged): Origin[] {
  return taint.call.rule.destinationsOf(signed.json).map(({ argument, value, pinned }) => {
    if (value === undefined) return { argument, value: "…", trusted: false, account: "cannot be traced" };
    const origin = pinned ? { trusted: true, account: "is pinned by the policy" } : originOf(taint, value);
    return { argument, value: printable(value, MAX_VALUE_SHOWN), ...origin };
  });
}

function forRisk({ risk }: CallTaint, rule: Rule): Decision | undefined {
  const held =
    risk === "quarantined" ||
    (risk === "read-only" && rule.risk !== "read") ||
    (risk === "restricted" && rule.risk !== "read" && !rule.confined);
  if (!held) return undefined;
  const message = `Scanners found signs of planted instructions, so this conversation is ${risk}.`;
  return decision("passkey", "conversation_risk", message);
}

function escalation(
  taint: CallTaint,
  stranger: Origin | undefined,
  verdict: "confirm" | "passkey",
): Decision | undefined {
  const { rule } = taint.call;
  const exposed = `This conversation holds untrusted content, from ${taint.source}`;
  if (rule.afterUntrusted === "deny") {
    return denial("untrusted_content", `${exposed}, and the policy then forbids this tool.`);
  }
  if (stranger) {
    const { argument, value, account } = stranger;
    return decision(verdict, "untrusted_destination", `The destination ${value} ("${argument}") ${account}.`);
  }
  // Unless the policy says otherwise, it is "allow" only for a read or a tool that the policy confines.
  if (rule.afterUntrusted === "allow") return forRisk(taint, rule);
  return decision(verdict, "untrusted_content", `${exposed}, so a person must approve this call.`);
}

/** Never loosens a decision. */
export function escalate(taint: CallTaint, judged: Judged): Judged {
  const { decision: before } = judged;
  if (!taint.source || before.verdict === "deny") return judged;
  const origins = originsOf(taint, judged).sort((a, b) => Number(a.trusted) - Number(b.trusted));
  const stranger = origins.find(({ trusted }) => !trusted);
  const { rule } = taint.call;
  // An approver who is asked anyway must be told of the untrusted content.
  const held = escalation(taint, stranger, before.verdict === "passkey" ? "passkey" : rule.escalateTo);
  // A user's confirmation never answers signs of planted instructions.
  const raised = strictest(before, held?.verdict === "confirm" ? (forRisk(taint, rule) ?? held) : held);
  const both = asksPerson(before.verdict) && asksPerson(raised.verdict) && raised !== before;
  const message = both ? `${before.message} ${raised.message}` : raised.message;
  const isOwnDoing = raised.reason === "untrusted_content" && rule.asksByDefault && taint.isOwnResultsOnly;
  return extended(judged, {
    butForOwnResults: isOwnDoing ? before : undefined,
    decision: raised === before ? before : { ...before, ...raised, message },
    origins: origins.slice(0, MAX_ORIGINS_SHOWN),
    strangers: origins.filter(({ trusted }) => !trusted),
  });
}
