// Promise 5: once untrusted content is in the conversation, the policy confines a side effect or a person signs it.

import { type Decision, decision, denial, strictest } from "../../policy/decide/decision.js";
import type { Rule } from "../../policy/index.js";
import type { Origin } from "../../service/approvals/views.js";
import { printable } from "../../visible.js";
import type { Judged } from "./judge.js";
import type { Exposure } from "./taint.js";

const MAX_ORIGINS_SHOWN = 50;
const MAX_VALUE_SHOWN = 200;

type Whence = Pick<Origin, "trusted" | "account">;

/** A subagent may use what the user told its caller. */
function whence(exposure: Exposure, value: string): Whence {
  let elsewhere: string | undefined;
  for (let link: Exposure | undefined = exposure; link; link = link.caller) {
    const found = link.call.history.find(value);
    if (found?.trusted) return { trusted: true, account: `appears in ${found.place}` };
    // A task only repeats what its writer read, so the outermost place says most.
    elsewhere = found?.place ?? elsewhere;
  }
  const account = elsewhere
    ? `appears in ${elsewhere}, not in your request`
    : "does not appear in your request";
  return { trusted: false, account };
}

function originsOf(exposure: Exposure, { signed }: Judged): Origin[] {
  return exposure.call.rule.destinationsOf(signed.json).map(({ argument, value, pinned }) => {
    if (value === undefined) return { argument, value: "…", trusted: false, account: "cannot be traced" };
    const origin = pinned ? { trusted: true, account: "is pinned by the policy" } : whence(exposure, value);
    return { argument, value: printable(value, MAX_VALUE_SHOWN), ...origin };
  });
}

function forRisk({ risk }: Exposure, rule: Rule): Decision | undefined {
  const held =
    risk === "quarantined" ||
    (risk === "read-only" && rule.risk !== "read") ||
    (risk === "restricted" && rule.risk !== "read" && !rule.confined);
  if (!held) return undefined;
  const message = `Scanners found signs of planted instructions, so this conversation is ${risk}.`;
  return decision("passkey", "conversation_risk", message);
}

function escalation(exposure: Exposure, stranger: Origin | undefined): Decision | undefined {
  const { rule } = exposure.call;
  const exposed = `This conversation holds untrusted content, from ${exposure.source}`;
  if (rule.afterUntrusted === "deny") {
    return denial("untrusted_content", `${exposed}, and the policy then forbids this tool.`);
  }
  if (stranger) {
    const { argument, value, account } = stranger;
    return decision(
      "passkey",
      "untrusted_destination",
      `The destination ${value} ("${argument}") ${account}.`,
    );
  }
  if (rule.afterUntrusted === "allow") return forRisk(exposure, rule);
  return decision("passkey", "untrusted_content", `${exposed}, so a person must approve this call.`);
}

/** Never loosens a decision. */
export function escalate(exposure: Exposure, judged: Judged): Judged {
  const { decision: before } = judged;
  if (!exposure.source || before.verdict === "deny") return judged;
  const origins = originsOf(exposure, judged).sort((a, b) => Number(a.trusted) - Number(b.trusted));
  const stranger = origins.find(({ trusted }) => !trusted);
  const raised = strictest(before, escalation(exposure, stranger));
  const both = before.verdict === "passkey" && raised.verdict === "passkey" && raised !== before;
  const message = both ? `${before.message} ${raised.message}` : raised.message;
  return {
    ...judged,
    decision: { ...before, ...raised, message },
    origins: origins.slice(0, MAX_ORIGINS_SHOWN),
  };
}
