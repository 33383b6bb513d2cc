import type { Signers } from "../../verify/grant.js";
import { VERDICTS, type Verdict } from "../types.js";

export type DecisionReason =
  | "allowed"
  | "signature_required"
  | "confirmation_required"
  | "passkey_required"
  | "outside_auto_approve"
  | "command_needs_approval"
  | "command_unreadable"
  | "command_reaches_outside"
  | "untrusted_content"
  | "untrusted_destination"
  | "conversation_risk"
  | "secret_moved"
  | "command_denied"
  | "invalid_command"
  | "no_policy"
  | "ambiguous_policy"
  | "risk_ceiling"
  | "missing_capability"
  | "runner_unavailable"
  | "invalid_arguments"
  | "condition_failed"
  | "invalid_path"
  | "path_outside_workspace"
  | "path_protected"
  | "invalid_url"
  | "domain_not_allowed"
  | "address_not_public"
  | "invalid_amount"
  | "limit_exceeded";

/** What one call adds to one counter. The store enforces `max`. */
export interface Charge {
  /** Stays the same when `max` is edited, so that an edit does not reset the total. */
  counter: string;
  amount: number;
  max: number;
  perThread: boolean;
  windowMs?: number;
  /** It counts one user's calls alone, so a refusal may tell them its total. */
  perUser?: boolean;
  /** "10 calls per thread" */
  label: string;
}

export interface Decision {
  verdict: Verdict;
  reason: DecisionReason;
  /** Lets a model correct itself, or tells a person why they are needed. */
  message: string;
  /** A copy of the arguments with checked paths and URLs in place, when the tool has any. */
  args?: Record<string, unknown>;
  /** The checked absolute paths. */
  paths?: readonly string[];
  charges?: readonly Charge[];
  /** Each must be met for a `passkey`. Undefined, here or as an item, stands for the tool's own. */
  signers?: readonly (Signers | undefined)[];
  /** Why rules gave no answer. It may quote any data, so it is for the log, and never for the model. */
  causes?: readonly string[];
}

/** Frozen, because one object answers many calls. */
export function decision(verdict: Verdict, reason: DecisionReason, message: string): Decision {
  return Object.freeze({ verdict, reason, message });
}

export function denial(reason: DecisionReason, message: string): Decision {
  return decision("deny", reason, message);
}

const CANNOT_BE_GRANTED: readonly DecisionReason[] = [
  "command_unreadable",
  "command_reaches_outside",
  "untrusted_content",
  "untrusted_destination",
  "conversation_risk",
  "secret_moved",
];

function severity({ verdict, reason }: Decision): number {
  return 2 * VERDICTS.indexOf(verdict) + Number(CANNOT_BE_GRANTED.includes(reason));
}

/** The first wins a tie. A reason that no grant covers is never hidden behind one that a grant does. */
export function strictest<T extends Decision | undefined>(
  first: T,
  second: Decision | undefined,
): T | Decision {
  if (!first || !second) return second ?? first;
  const stricter = severity(second) > severity(first) ? second : first;
  if (first.verdict !== "passkey" || second.verdict !== "passkey" || !(first.signers || second.signers))
    return stricter;
  return { ...stricter, signers: [...(first.signers ?? [undefined]), ...(second.signers ?? [undefined])] };
}
