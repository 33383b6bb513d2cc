import { CallsealError } from "../errors.js";
import type { DecisionReason } from "../policy/index.js";
import type { Denial } from "../protocol/authority.js";

export type RefusalCode =
  | DecisionReason
  | Denial["code"]
  | "unknown_tool"
  | "no_user"
  | "other_user"
  | "unguardable_tool"
  | "policy_mismatch"
  | "undeclared_argument"
  | "invalid_arguments"
  | "malformed_call"
  | "input_too_large"
  | "secret_refused"
  | "secret_in_arguments"
  | "arguments_changed"
  | "rejected"
  | "aborted"
  | "stopped_by_middleware"
  | "already_ran"
  | "ledger_mismatch"
  | "outcome_unknown"
  | "result_withheld"
  | "budget_exceeded"
  | "circuit_open"
  | "still_running"
  | "timeout"
  | "tool_error"
  | "gate_unavailable";

/** Ends a call without a result. The message goes to the model, so it says what to do next. */
export class Refusal extends Error {
  readonly code: RefusalCode;

  constructor(code: RefusalCode, message: string) {
    super(message);
    this.code = code;
  }
}

export const UNKNOWN_OUTCOME_ADVICE = "Its outcome is unknown: check before you repeat it.";

export function refusalOfHandle(error: unknown): Refusal | undefined {
  const refused = error instanceof CallsealError && error.code === "secret_refused";
  return refused ? new Refusal("secret_refused", error.message) : undefined;
}
