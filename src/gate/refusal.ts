import type { Vault } from "../content/secrets/vault.js";
import { CallsealError } from "../errors.js";
import { logFailure } from "../platform/log.js";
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
  | "edit_refused"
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

/** All that the model is told of a failure of callseal's own. */
const FAILURES = {
  gate_unavailable: "The call was denied because the gate failed.",
  runner_unavailable: "This call did not run, because its runner is not available.",
  result_withheld: "This call ran, so do not repeat it. Its result is withheld because the gate failed.",
  tool_error: "The tool failed, because something that it runs on is not available.",
};

/** Sends the cause to the application's log, and keeps it from the model. */
export function failure(code: keyof typeof FAILURES, error: unknown, vault: Vault): Refusal {
  // This one is about the call itself, which the model can correct.
  if (error instanceof CallsealError && error.code === "invalid_request")
    return new Refusal(code, `${FAILURES[code]} ${error.message}`);
  logFailure(code, error, (text) => vault.knownRedactor.text(text));
  return new Refusal(code, `${FAILURES[code]} The cause is in the application's log.`);
}

export const UNKNOWN_OUTCOME_ADVICE = "Its outcome is unknown: check before you repeat it.";

export function refusalOfHandle(error: unknown): Refusal | undefined {
  const refused = error instanceof CallsealError && error.code === "secret_refused";
  return refused ? new Refusal("secret_refused", error.message) : undefined;
}
