// A call's life, as every screen draws it. Browser code imports this file, so it holds types only.
import type { JsonObject } from "../../verify/canonical.js";

/** The first four may still change. So may `unknown`, if a late record arrives. */
export type CallState =
  /** For a person's answer. */
  | "waiting"
  /** It may run, and its agent has not yet taken it up. */
  | "approved"
  | "running"
  /** By the tool's own interrupt. */
  | "paused"
  | "ran"
  | "failed"
  /** By the policy, a limit, a budget or a delegation, before or after anyone signed. */
  | "refused"
  /** By a person. */
  | "rejected"
  | "withdrawn"
  /** Nobody answered in time, or its agent did not take the approval up in time. */
  | "expired"
  /** Another request has taken its place. */
  | "edited"
  /** It started, and nothing says how it ended. */
  | "unknown";

/** One thing that happened to a call. Times are epoch milliseconds. */
export interface CallStep {
  at: number;
  what: "asked" | "signed" | "confirmed" | "granted" | "revoked" | Exclude<CallState, "waiting">;
  /** The person, where one did it. */
  by?: string;
}

export interface CallLife {
  /** Stays the same for as long as the call is in the log. */
  id: string;
  agent: string;
  thread: string;
  tool: string;
  user?: string;
  /** As the log holds them, so with secrets masked. Missing where the log holds only their hash. */
  args?: JsonObject;
  summary?: string;
  /** When the gate first saw it. */
  at: number;
  state: CallState;
  /** Why it is in that state, as a sentence. */
  reason: string;
  /** The code behind `reason`, such as `limit_exceeded`. */
  code?: string;
  /** What let it run. A confirmation is never shown as a signature. */
  authority?: "policy" | "agent" | "confirm" | "passkey" | "grant";
  /** The people whose passkeys signed it, or signed the grant that it ran under. */
  approvedBy: string[];
  /** Who rejected or edited it. */
  decidedBy?: string;
  /** Its latest request, if anyone was asked. */
  request?: string;
  /** Why someone was asked. */
  why?: string;
  steps: CallStep[];
}

/** Every field narrows the search. A call at `from` is in it, and one at `to` is not. */
export interface ActivityFilter {
  from?: number;
  to?: number;
  agent?: string;
  thread?: string;
  user?: string;
  tool?: string;
  state?: CallState;
  approver?: string;
}

/** Newest first. */
export interface ActivityPage {
  calls: CallLife[];
  /** Given back as `before`, it fetches the next page. */
  next?: string;
  /** How many of the log's records this answer does not yet reflect. */
  behind: number;
}

export interface CallCounts {
  calls: number;
  /** Those for which a person was asked. */
  prompts: number;
  /** Those that were refused or rejected. */
  refusals: number;
}

export interface ActivitySummary {
  total: CallCounts;
  bucketMs: number;
  /** Oldest first, with no gap. */
  buckets: (CallCounts & { at: number })[];
  /** What asks most. */
  tools: (CallCounts & { tool: string })[];
  rules: { tool: string; why: string; prompts: number }[];
  behind: number;
}
