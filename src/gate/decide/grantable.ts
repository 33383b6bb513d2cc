import type { Decision, DecisionReason, GrantOffer } from "../../policy/index.js";
import type { Call } from "../call.js";
import type { Decided } from "./decide.js";

/** For any other reason, a person has to see the call itself. */
const REASONS_A_GRANT_ANSWERS: readonly DecisionReason[] = [
  "passkey_required",
  "outside_auto_approve",
  "command_needs_approval",
];

function grantAnswers({ verdict, reason }: Decision): boolean {
  return verdict === "passkey" ? REASONS_A_GRANT_ANSWERS.includes(reason) : verdict !== "confirm";
}

/** A call that untrusted content holds takes the tool's own signers, as well as those of its rules. */
function keepsSigners({ signersFor }: Call["rule"], decision: Decision): boolean {
  const whenHeld = { ...decision, signers: decision.signers && [...decision.signers, undefined] };
  return JSON.stringify(signersFor(whenHeld)) === JSON.stringify(signersFor(decision));
}

/** Undefined when this call may neither use a grant nor lead to one. */
export function grantable(
  { rule }: Call,
  { decision, butForOwnResults, status }: Decided,
): GrantOffer | undefined {
  if (status.needsPerson || (status.mark?.risk ?? "normal") !== "normal") return undefined;
  if (decision.verdict === "confirm" || !grantAnswers(butForOwnResults ?? decision)) return undefined;
  const offer = rule.offerGrant(decision);
  if (!offer || rule.afterUntrusted === "allow") return offer;
  if (rule.trustedOutput) return butForOwnResults ? undefined : offer;
  // This call's result will hold the next. Unless the signer can accept that, a grant would cover nothing.
  return rule.asksByDefault && keepsSigners(rule, decision) ? { ...offer, ownResults: true } : undefined;
}
