import type { Verdict } from "./types.js";

export type DecisionReason =
  | "allowed"
  | "signature_required"
  | "passkey_required"
  | "outside_auto_approve"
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
}

/** Frozen, because one object answers many calls. */
export function decision(verdict: Verdict, reason: DecisionReason, message: string): Decision {
  return Object.freeze({ verdict, reason, message });
}

export function denial(reason: DecisionReason, message: string): Decision {
  return decision("deny", reason, message);
}
