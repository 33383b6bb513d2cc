// What the service tells its pages. Browser code imports this file, so it holds types only.
import type { Finding } from "../../content/scan/finding.js";
import type { ConversationRisk } from "../../content/untrusted/risk.js";
import type { GrantOffer } from "../../policy/decide/terms.js";
import type { Grant, Signatory, Signers } from "../../verify/grant.js";
import type { Intent } from "../../verify/intent.js";
import type { CallLife, CallState } from "../activity/views.js";

export type RequestStatus = "pending" | "approved" | "rejected" | "expired" | "edited";

/** Who has to sign a request. */
export interface Terms extends Signers {
  /** Default `passkey`. `agent` is an edited call that needs nobody. */
  needs?: "agent" | "confirm" | "passkey";
  editable?: readonly string[];
  grant?: GrantOffer;
  administratorsOnly?: boolean;
}

/** Where one of a call's destinations came from. */
export interface Origin {
  argument: string;
  value: string;
  trusted: boolean;
  /** "appears in the result of fetch_url, not in your request" */
  account: string;
}

/** What was at the path in one of a call's arguments, when the agent asked. */
export interface FileState {
  argument: string;
  /** Absent if there was no such file. */
  bytes?: number;
}

export interface GrantView {
  id: string;
  /** It is `void` when a signer has since lost the passkey, role or group that they signed with. */
  status: "active" | "spent" | "expired" | "revoked" | "void";
  document: Grant;
  /** How many of its calls are taken. */
  used: number;
  signedBy: string[];
}

export interface RequestView {
  id: string;
  status: RequestStatus;
  /** What became of it. Screens draw this, since `status` says only how it was answered. */
  state: CallState;
  life?: CallLife;
  intent: Intent;
  /** What the service computed from `intent`. A page compares it with its own result. */
  challenge: string;
  /** Why the policy wants a person. */
  why: string;
  summary?: string;
  /** It was rejected because its thread moved on. */
  withdrawn?: boolean;
  terms: Terms;
  files?: FileState[];
  /** These three are present once the conversation holds untrusted content. */
  origins?: Origin[];
  findings?: Finding[];
  risk?: ConversationRisk;
  /** What its first signer chose to sign in place of the call. Any others sign the same. */
  grant?: Grant;
  /** Where that grant stands, once enough people have signed it. */
  granted?: GrantView;
  /** Its user confirmed it, in the application. */
  confirmed?: boolean;
  /** Why it was rejected. */
  reason?: string;
  /** The people who have signed so far. */
  signedBy: string[];
  /** The passkeys that they signed with, so that a page whose reply was lost can find its own signature. */
  signedWith: string[];
  signatories: Signatory[];
  /** The passkeys that may sign. Empty when nobody has enrolled yet. */
  credentialIds: string[];
  /** Present when someone is signed in. */
  viewerMaySign?: boolean;
}

/** One of the requests that a turn made. */
export interface TurnCall {
  id: string;
  summary: string;
  /** The start of its arguments, as JSON. */
  preview: string;
  state: CallState;
}
