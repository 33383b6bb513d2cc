// What the gate asks of the approval service. Types only: nothing is loaded until a call needs it.

import type { CallRecord } from "../audit/events.js";
import type { Finding } from "../content/scan/finding.js";
import type { ConversationRisk } from "../content/untrusted/risk.js";
import type { Charge, GrantOffer } from "../policy/index.js";
import type { Signer } from "../store/key-file.js";
import type { JsonObject } from "../verify/canonical.js";
import type { Signers } from "../verify/grant.js";
import type { Intent } from "../verify/intent.js";
import type { Receipt } from "../verify/receipt.js";
import type { Trace } from "../verify/trace-format.js";
import type { Origin, RequestStatus } from "./approvals/views.js";
import type { Bill, Reservation, Reserved, Settlement } from "./ledger/budgets.js";
import type { PolicyBreach } from "./team/service-policy.js";

/** Names one call. It does not change across resumes, replays and processes. */
export interface CallName {
  thread: string;
  task: string;
  tool: string;
}

export type ClaimState = "running" | "paused" | "done" | "failed" | "unknown";

/** What a tool's schema and policy made of one input. */
export interface Parsed {
  inputHash: string;
  args: JsonObject;
}

/** A call's line in the ledger. */
export interface Claim {
  state: ClaimState;
  argsHash: string;
  /** Kept only when the signed arguments are not the input itself. */
  parsed?: Parsed;
  challenge: string;
  signedBy: "agent" | "passkey";
  /** How many of the graph's resume values were answers to the gate, and so are not the tool's. */
  answers: number;
  attempt: number;
  holder: string;
  /** True once a running claim has outlived its lease. */
  overdue: boolean;
  claimedAt: number;
  result: string | null;
}

/** What the gate relied on when it decided to run a claimed call again. */
export type SeenClaim = Pick<Claim, "attempt" | "state" | "argsHash" | "signedBy">;

export interface RecordedRequest {
  id: string;
  status: RequestStatus;
  intent: Intent;
  why: string;
  inputHash: string;
  /** How many resume values its call took, once that was refused. */
  answers?: number;
}

/** Says that a conversation holds untrusted content. */
export interface Mark {
  /** Where it came from, the first source first. */
  sources: string[];
  /** The model's messages that were written before any had come in. */
  cleanTurns: string[];
  risk: ConversationRisk;
}

export interface Marking {
  thread: string;
  source: string;
  /** Counts only if this is the conversation's first mark. */
  cleanTurns: string[];
  findings: Finding[];
  /** The least risk, from a caller or a subagent. */
  risk?: ConversationRisk;
}

/** Items of long-term memory, by the hashes of their names. */
export interface MemoryUse {
  thread: string;
  read: string[];
  written: string[];
  /** What is written is untrusted even if the thread has no mark yet. */
  exposed: boolean;
}

/** Where a call stands, with a fresh nonce to sign it under. */
export interface CallStatus {
  nonce: string;
  expiresAt: string;
  /** Rises as each of this agent's side effects starts and ends. A cached read is good while it stays the same. */
  effects: number;
  /** The agent may do nothing at all. */
  denial?: Denial;
  /** The agent's delegation wants a person for every signed call. */
  needsPerson?: boolean;
  /** A grant for this tool is in force in this thread. It may not cover this call. */
  hasGrant?: boolean;
  mark?: Mark;
  claim?: Claim;
  request?: RecordedRequest;
}

export interface SignedIntent {
  intent: Intent;
  signature: string;
  charges: readonly Charge[];
  /** Where the call reaches, for a delegation's `allowedRecipients`. */
  recipients: readonly string[];
  source?: string;
  /** Present only when this call may use a grant, or lead to one. */
  grant?: GrantOffer;
}

export interface Asking extends SignedIntent, Signers {
  /** Chosen by the agent, so that asking again after a lost reply makes no second request. */
  id: string;
  why: string;
  origins?: Origin[];
  inputHash: string;
}

/** A `quorum` of 0 says that the agent's key is enough. */
export interface Claiming extends SignedIntent, Signers {
  lease: Lease;
  answers: number;
  inputHash: string;
  sideEffect: boolean;
}

export interface Claimed {
  status: "claimed";
  receipt: Omit<Receipt, "intent">;
}

export interface Lease {
  /** Unique to one attempt, so that the service can tell a retry from a rival. */
  holder: string;
  ms: number;
}

export interface Denial {
  status: "denied";
  code:
    | "limit_exceeded"
    | "approval_expired"
    | "verification_failed"
    | "delegation_invalid"
    | "biometric_required"
    | "service_denied"
    | "no_grant"
    | PolicyBreach;
  message: string;
}

/** Another arrival of the same call got there first. Ask where the call stands again. */
export interface Raced {
  status: "raced";
}

export interface Finish extends CallName {
  attempt: number;
  state: Exclude<ClaimState, "running">;
  result: string | null;
  sideEffect: boolean;
}

/** The service, as one agent sees it. */
export interface Authority {
  readonly agentId: string;
  /** Names this agent's ledger in this database. Replicas on one database share it; a fresh disk has another. */
  readonly ledgerId: string;
  readonly signer: Signer;
  challenge(call: CallName, lifetimeMs: number): Promise<CallStatus>;
  /** Records a request for a person's passkey. */
  ask(asking: Asking): Promise<{ status: "asked" } | Denial | Raced>;
  /** Checks the signatures, charges the limits, claims the call and logs its receipt, in one durable commit. */
  verify(claiming: Claiming): Promise<Claimed | Denial | Raced>;
  /** Takes over a claim that is still at `attempt`. Only one taker wins. */
  reenter(call: CallName, seen: SeenClaim, lease: Lease): Promise<boolean>;
  finish(finish: Finish, record: CallRecord): Promise<void>;
  /** Adds to a conversation's mark, durably, and returns it. */
  mark(marking: Marking): Promise<Mark>;
  /** Passes the mark to what is written, and from what is read. True when an untrusted item was read. */
  useMemory(use: MemoryUse): Promise<boolean>;
  /** Charges a step's worst case to its run and thread, durably, if their budgets have room. */
  reserve(reservation: Reservation): Promise<Reserved>;
  /** Charges what steps really used. */
  settle(settlements: Settlement[]): Promise<void>;
  bills(thread: string): Promise<Bill[]>;
  record(record: CallRecord): void;
  reject(id: string, by: string): Promise<void>;
  noteAnswers(id: string, answers: number): Promise<void>;
  /** Resolves once the request is no longer pending. */
  settled(id: string, signal?: AbortSignal): Promise<void>;
  pending(): Promise<RecordedRequest[]>;
  trace(thread: string): Promise<Trace>;
  linkTo(id: string): Promise<string>;
  /** Runs `work`, and makes `close` wait for it, so that a call in flight still gets its result recorded. */
  whileOpen<Result>(work: () => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}
