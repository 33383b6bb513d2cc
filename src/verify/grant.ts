// Who must sign a call, and the grant that they may sign in its place.
import { sha256 } from "#crypto";
import { argumentValues } from "./arguments.js";
import { canonicalJson } from "./canonical.js";
import { challengeOf, type Intent } from "./intent.js";
import type { PasskeyApproval } from "./passkey.js";

const GRANT_VERSION = "callseal.grant.v1";

/** Who has to sign. */
export interface Signers {
  /** How many different people. */
  quorum: number;
  /** Their names. Left out, any approver or administrator may sign. */
  approvers?: readonly string[];
  /** Other sets of signers, each of which must be met too. One person may count in several. */
  also?: readonly Omit<Signers, "also">[];
}

/** The sets that `signedBy` leaves unmet, each with only the count and the names that remain. */
export function stillNeeded(signedBy: readonly string[], signers: Signers): Omit<Signers, "also">[] {
  return [signers, ...(signers.also ?? [])]
    .map(({ quorum, approvers }) => ({
      quorum: quorum - new Set(signedBy.filter((name) => approvers?.includes(name) ?? true)).size,
      approvers: approvers?.filter((name) => !signedBy.includes(name)),
    }))
    .filter(({ quorum }) => quorum > 0);
}

export const peopleIn = (approvals: readonly PasskeyApproval[]): string[] =>
  approvals.map(({ person }) => person);

export function hasQuorum(approvals: readonly PasskeyApproval[], signers: Signers): boolean {
  return stillNeeded(peopleIn(approvals), signers).length === 0;
}

/** Whether a signature by `person` would bring a call closer to running. */
export function maySign(person: string, signers: Signers, signedBy: readonly string[] = []): boolean {
  return (
    !signedBy.includes(person) &&
    stillNeeded(signedBy, signers).some(({ approvers }) => approvers?.includes(person) ?? true)
  );
}

export const takesAnyOne = ({ quorum, approvers, also }: Signers): boolean =>
  quorum === 1 && !approvers && !also;

/** "1 of ann, bo; and cy" */
export function describeNeeded(signedBy: readonly string[], signers: Signers): string {
  const sets = stillNeeded(signedBy, signers).map(({ quorum, approvers }) => {
    if (!approvers) return quorum === 1 ? "any 1 person" : `any ${quorum} people`;
    return approvers.length === quorum ? approvers.join(" and ") : `${quorum} of ${approvers.join(", ")}`;
  });
  return [...new Set(sets)].join("; and ");
}

/** What the person who signs a grant chooses. */
export interface GrantBounds {
  calls: number;
  /** ISO 8601, in UTC. */
  expiresAt: string;
  /** An absolute path. Only for a tool with `paths`. */
  folder?: string;
}

/** What a passkey signs to let several calls run. Arguments other than `paths` are left free. */
export interface Grant
  extends GrantBounds,
    Signers,
    Pick<Intent, "agent" | "user" | "thread" | "tool" | "policy"> {
  version: typeof GRANT_VERSION;
  /** The challenge of the call that it was signed in place of, so that a signature makes one grant only. */
  firstCall: string;
  /** The arguments that must lie under `folder`. */
  paths?: readonly string[];
}

export function grantFor(
  intent: Intent,
  { quorum, approvers, also, grant: offer }: Signers & { grant?: Pick<Grant, "paths"> },
  { calls, expiresAt, folder }: GrantBounds,
): Grant {
  const { agent, user, thread, tool, policy } = intent;
  const call = { agent, user, thread, tool, policy, firstCall: challengeOf(intent) };
  return {
    version: GRANT_VERSION,
    ...call,
    calls,
    expiresAt,
    folder,
    paths: offer?.paths,
    quorum,
    approvers,
    also,
  };
}

/** The 32 bytes that get signed, as base64url. */
export function challengeOfGrant(grant: Grant): string {
  return sha256(canonicalJson(grant));
}

function isUnder(folder: string, path: unknown): boolean {
  if (Array.isArray(path)) return path.length > 0 && path.every((item) => isUnder(folder, item));
  if (typeof path !== "string" || path.split(/[\\/]/).includes("..")) return false;
  const separator = folder.startsWith("/") ? "/" : "\\";
  return path === folder || path.startsWith(folder.endsWith(separator) ? folder : folder + separator);
}

/** A path that is left out lies under no folder: the tool would choose it. */
export function staysInFolder({ folder, paths }: Pick<Grant, "folder" | "paths">, args: unknown): boolean {
  if (folder === undefined || paths === undefined) return folder === paths;
  return isUnder(
    folder,
    paths.map((name) => argumentValues(args, name)),
  );
}

/** Whether a call made at `at`, in epoch milliseconds, is within the grant. Uses are counted by the service. */
export function covers(grant: Grant, intent: Intent, at: number): boolean {
  return (
    grant.version === GRANT_VERSION &&
    (["agent", "user", "thread", "tool", "policy"] as const).every(
      (field) => grant[field] === intent[field],
    ) &&
    at < Date.parse(grant.expiresAt) &&
    staysInFolder(grant, intent.args)
  );
}
