import type { z } from "zod";
import type { Intent } from "../verify/intent.js";
import type { Passkey, PasskeyApproval } from "../verify/passkey.js";
import type { Confirmation, Receipt } from "../verify/receipt.js";
import type { callRecord, callStart } from "./shapes.js";

export type CallRecord = z.infer<typeof callRecord>;
export type CallStart = z.infer<typeof callStart>;
export type CallOutcome = CallRecord["outcome"];
export type Repair = NonNullable<CallRecord["repair"]>;

interface InThread {
  agent: string;
  thread: string;
}

/** A call's arguments as JSON, in the row `id` of `shared_args`. It says how a record is stored, and is no part of it. */
export interface SharedArgs {
  id: string;
  json: string;
}

export type AuditEvent =
  | ({ kind: "call" } & InThread & CallRecord)
  /** An unsigned call is about to run. Its `call` record has the same `pass`. */
  | ({ kind: "started"; task: string; tool: string; user?: string } & InThread & CallStart)
  /** By its `deadline`, the call should have ended. */
  | ({ kind: "authorized"; receipt: Receipt; deadline?: number; shared?: SharedArgs } & InThread)
  | ({ kind: "reentered"; challenge: string; attempt: number; deadline?: number } & InThread)
  | ({
      kind: "requested";
      request: string;
      intent: Intent;
      why: string;
      needs?: string;
      summary?: string;
      shared?: SharedArgs;
    } & InThread)
  /** `complete` says that no other signature is needed. */
  | ({
      kind: "approved";
      request: string;
      challenge: string;
      approval: PasskeyApproval;
      complete?: boolean;
    } & InThread)
  | ({
      kind: "confirmed";
      request: string;
      challenge: string;
      confirmation: Confirmation;
      agentKey: string;
    } & InThread)
  /** The request's call can no longer run as it was asked. The values are in the intent that takes its place. */
  | ({ kind: "edited"; request: string; by: string; arguments: string[] } & InThread)
  | ({ kind: "rejected"; request: string; by: string; reason?: string } & InThread)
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
  | ({
      kind: "administered";
      action: string;
      subject: string;
      by: string;
      details?: object;
    } & Partial<InThread>)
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
