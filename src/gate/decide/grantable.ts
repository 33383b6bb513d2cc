import type { DecisionReason, GrantOffer } from "../../policy/index.js";
import type { Call } from "../call.js";
import type { Decided } from "./decide.js";

/** For any other reason, a person has to see the call itself. */
const REASONS_A_GRANT_ANSWERS: readonly DecisionReason[] = [
  "passkey_required",
  "outside_auto_approve",
  "command_needs_approval",
];

/** Undefined when this call may neither use a grant nor lead to one. */
export function grantable({ rule }: Call, { decision, status }: Decided): GrantOffer | undefined {
  if (status.needsPerson || (status.mark?.risk ?? "normal") !== "normal") return undefined;
  if (decision.verdict === "confirm") return undefined;
  if (decision.verdict === "passkey" && !REASONS_A_GRANT_ANSWERS.includes(decision.reason)) return undefined;
  return rule.offerGrant(decision);
}
