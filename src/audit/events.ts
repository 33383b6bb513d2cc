import type { Verdict } from "../policy/index.js";
import type { LoggedCall } from "../policy/logged-call.js";
import type { Intent } from "../verify/intent.js";
import type { Passkey, PasskeyApproval } from "../verify/passkey.js";
import type { Receipt } from "../verify/receipt.js";

export const CALL_OUTCOMES = ["ran", "failed", "cached", "replayed", "refused", "unknown", "paused"] as const;
export type CallOutcome = (typeof CALL_OUTCOMES)[number];

/** What was done to make a call readable. No value was changed. */
export interface Repair {
  rules: string[];
  confidence: number;
}

/** How one pass through the gate ended. */
export interface CallRecord {
  thread: string;
  task: string;
  tool: string;
  argsHash?: string;
  policy?: string;
  verdict: Verdict;
  /** The policy's reason for its verdict, or the code of the refusal. */
  reason: string;
  outcome: CallOutcome;
  /** The challenge of the call's receipt, when it was signed. */
  challenge?: string;
  resultHash?: string;
  runner?: string;
  repair?: Repair;
  kept?: LoggedCall;
  /** What would have stopped the call, had the seal not been in observe mode. */
  observed?: { verdict: Verdict; reason: string };
  ms: number;
}

interface InThread {
  agent: string;
  thread: string;
}

export type AuditEvent =
  | ({ kind: "call" } & InThread & CallRecord)
  | ({ kind: "authorized"; receipt: Receipt } & InThread)
  | ({ kind: "reentered"; challenge: string; attempt: number } & InThread)
  | ({ kind: "requested"; request: string; intent: Intent; why: string } & InThread)
  | ({ kind: "approved"; request: string; challenge: string; approval: PasskeyApproval } & InThread)
  | ({ kind: "rejected"; request: string; by: string } & InThread)
  /** Untrusted content entered the conversation, from `tool`. */
  | ({ kind: "marked"; tool: string } & InThread)
  | ({
      kind: "finding";
      id: string;
      severity: string;
      message: string;
      evidenceHash: string;
      provenance: object;
    } & InThread)
  | ({ kind: "risk_changed"; state: string } & InThread)
  /** A budget ran out, and stopped a run. */
  | ({ kind: "budget_event"; scope: string; budget: string; limit: number; spent: number } & InThread)
  | { kind: "enrolled"; passkey: Passkey }
  /** A change to people, keys, agents, policies or delegations. */
  | { kind: "administered"; action: string; subject: string; by: string; details?: object }
  /** The wire protocol's decisions. `proof` is the signature over the challenge of `intent`. */
  | { kind: "wire_allowed"; signal: string; agent?: string; user?: string; intent: object; proof: object }
  | {
      kind: "wire_denied";
      reason: string;
      agent?: string;
      user?: string;
      action?: string;
      recipient?: string;
    }
  | { kind: "artifact_presented"; signal?: string; by: string; outcome: string }
  | { kind: "records_lost"; count: number };

/** An event with its time, in epoch milliseconds. */
export type AuditEntry = AuditEvent & { at: number; thread?: string };
