// What the console's page and its routes agree on. Browser code imports this file.
import { sha256 } from "#crypto";
import { canonicalJson, type JsonObject } from "../../../verify/canonical.js";
import type { MemberRole } from "../../team/rows.js";

/** What a passkey signs to sign in or make one change. Its label keeps it apart from any call's intent. */
export function proofChallenge(action: string, fields: JsonObject, nonce: string): string {
  return sha256(canonicalJson({ version: "callseal.console.v1", action, fields, nonce }));
}

export const PROOF_SPENT = "This signature was used already.";

export interface Member {
  name: string;
  role: MemberRole;
  /** They ran `callseal console`, and have no session to end. */
  isOwner?: boolean;
}

/** A rejection, or the revocation of a request's grant. */
export interface Refusal {
  action: "reject" | "revoke";
  id: string;
  reason?: string;
}

/** What a passkey signs in place of a sign-in. It needs no nonce, since neither action can be undone or done twice. */
export function refusalChallenge({ action, id, reason = "" }: Refusal): string {
  return proofChallenge(`requests/${action}`, { id, reason: reason.trim() }, "");
}

export interface Viewer {
  /** Who is signed in. */
  member?: Member;
  /** Rejecting or revoking takes an assertion on `refusalChallenge`, by one of `credentialIds`. */
  needsPasskey: boolean;
  credentialIds: string[];
}

export interface InboxRow {
  id: string;
  tool: string;
  agent: string;
  user?: string;
  thread: string;
  summary?: string;
  /** The start of its arguments, as JSON. */
  preview: string;
  expiresAt: string;
  signed: number;
  signedByYou: boolean;
  /** Left out when the call needs several sets of signers, which no one number sums up. */
  quorum?: number;
  /** Who must still sign, unless one signature by anyone is all that the call takes. */
  needs?: string;
}

export interface InboxPage {
  rows: InboxRow[];
  /** How many requests the member's inbox holds, how many of them match, and how many of those precede `rows`. */
  waiting: number;
  found: number;
  skipped: number;
  /** The `after` of the page before, unless that is the first. */
  previous?: string;
  /** What there is to filter by. */
  agents: string[];
  tools: string[];
}

export interface AuditPage {
  records: { writer: string; seq: number; entry: JsonObject & { at: number; kind: string } }[];
  /** Where to search on from. Missing at the start of the log. */
  next?: { at: number; writer: string; seq: number };
}

export type Verification =
  | { state: "checking" }
  | { state: "verified"; at: number; records: number; receipts: number }
  | { state: "broken" | "unchecked"; at: number; problem: string };
