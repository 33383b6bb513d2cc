// What the lists of the team hold. Browser code imports this file, so it holds types only. Times are epoch ms.
import type { PublicKeyCredentialCreationOptionsJSON } from "@simplewebauthn/server";
import type { JsonObject } from "../../verify/canonical.js";

/** An auditor reads everything, and changes and signs nothing. */
export type MemberRole = "administrator" | "approver" | "auditor";

export interface PersonRow {
  name: string;
  role: MemberRole | "user";
  /** Those that can still sign. */
  passkeys: { id: string; createdAt: number }[];
}

export type Invited = { link: string } | { invitation: string };

export interface InvitationRow {
  id: string;
  name: string;
  role: MemberRole | "user";
  purpose: "join" | "add-passkey" | "replace-passkey";
  invitedBy: string;
  expiresAt: number;
}

/** What the enrolment page is told. */
export interface InvitationView extends Pick<InvitationRow, "name" | "purpose"> {
  role: MemberRole;
  /** ISO 8601. */
  expiresAt: string;
  options: PublicKeyCredentialCreationOptionsJSON;
}

export interface Membership {
  group: string;
  person: string;
}

export interface ApiKeyRow {
  id: string;
  name: string;
  createdAt: number;
  revokedAt: number | null;
}

export interface AgentRow {
  id: string;
  publicKey: string;
  registeredAt: number;
  /** When the delegation in force ends. */
  delegatedUntil: number | null;
}

export interface PolicyRow {
  id: string;
  name: string;
  rules: JsonObject;
  createdAt: number;
}

export interface DelegationRow {
  id: string;
  agent: string;
  policy: string;
  policyName: string;
  /** The request that administrators sign to grant it. */
  request: string;
  state: "proposed" | "active" | "rejected" | "expired" | "revoked" | "cancelled" | "superseded";
  /** A sentence, where the state alone does not say why. */
  endedBecause?: string;
  /** Its own end, or its policy's if that is sooner. */
  expiresAt: number;
}
