// What the gate asks of the approval service. Types only: nothing is loaded until a call needs it.

import type { CallRecord, CallStart } from "../audit/events.js";
import type { Signer } from "../store/key-file.js";
import type { Trace } from "../verify/trace-format.js";
import type {
  Asking,
  Bill,
  CallName,
  CallStatus,
  Claimed,
  Claiming,
  Denial,
  Finish,
  Lease,
  Mark,
  Marking,
  MemoryUse,
  Raced,
  RecordedRequest,
  Reservation,
  Reserved,
  SeenClaim,
  Settlement,
} from "./shapes.js";

export type * from "./shapes.js";

/** The service, as one agent sees it. */
export interface Authority {
  readonly agentId: string;
  /** Names this agent's ledger in this database. Replicas on one database share it; a fresh disk has another. */
  readonly ledgerId: string;
  readonly signer: Signer;
  challenge(call: CallName, lifetimeMs: number, start?: CallStart): Promise<CallStatus>;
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
  record(record: CallRecord): Promise<void>;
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
