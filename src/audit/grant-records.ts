// callseal 0.1.0 logged a grant's signing and revocation with no agent and no thread. These find them again.
import type { Grant } from "../verify/grant.js";
import type { AuditEntry } from "./events.js";

export function grantSignedIn(entry: AuditEntry): Grant | undefined {
  return entry.kind === "administered" && entry.action === "grant.sign"
    ? (entry.details as Grant)
    : undefined;
}

/** The id of a grant, which is that of the request that it answered. */
export function grantRevokedIn(entry: AuditEntry): string | undefined {
  return entry.kind === "administered" && entry.action === "grant.revoke" ? entry.subject : undefined;
}

export function threadOf(entry: AuditEntry): string | undefined {
  return entry.thread ?? grantSignedIn(entry)?.thread;
}

export function agentOf(entry: AuditEntry): string | undefined {
  return "agent" in entry ? entry.agent : grantSignedIn(entry)?.agent;
}
