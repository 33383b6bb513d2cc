// What the service tells its pages. Browser code imports this file, so it holds types only.
import type { GrantOffer } from "../policy/terms.js";
import type { Grant, Signers } from "../verify/grant.js";
import type { Intent } from "../verify/intent.js";

export type RequestStatus = "pending" | "approved" | "rejected" | "expired";

/** Who has to sign a request. */
export interface Terms extends Signers {
  grant?: GrantOffer;
  administratorsOnly?: boolean;
}

export interface GrantView {
  id: string;
  status: "active" | "spent" | "expired" | "revoked";
  document: Grant;
  /** How many of its calls are taken. */
  used: number;
  signedBy: string[];
}

export interface RequestView {
  id: string;
  status: RequestStatus;
  intent: Intent;
  /** What the service computed from `intent`. A page compares it with its own result. */
  challenge: string;
  /** Why the policy wants a person. */
  why: string;
  terms: Terms;
  /** What its first signer chose to sign in place of the call. Any others sign the same. */
  grant?: Grant;
  /** Where that grant stands, once enough people have signed it. */
  granted?: GrantView;
  /** The people who have signed so far. */
  signedBy: string[];
  /** The passkeys that may sign. Empty when nobody has enrolled yet. */
  credentialIds: string[];
}
