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

/** What the person who signs a grant chooses. */
export interface GrantBounds {
  calls: number;
  /** ISO 8601, in UTC. */
  expiresAt: string;
  /** An absolute path. Only for a tool with `paths`. */
  folder?: string;
}

/** What a passkey signs to let several calls run. Arguments other than `paths` are left free. */
export interface Grant extends GrantBounds, Signers, Pick<Intent, "agent" | "thread" | "tool" | "policy"> {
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
  const { agent, thread, tool, policy } = intent;
  const call = { agent, thread, tool, policy, firstCall: challengeOf(intent) };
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

export function hasQuorum(
  approvals: readonly PasskeyApproval[],
  { quorum, approvers, also = [] }: Signers,
): boolean {
  const people = approvals.map(({ person }) => person).filter((name) => approvers?.includes(name) ?? true);
  return new Set(people).size >= quorum && also.every((signers) => hasQuorum(approvals, signers));
}

/** Whether a signature by `person` would count towards any of the signers that are needed. */
export function maySign(person: string, { approvers, also = [] }: Omit<Signers, "quorum">): boolean {
  return (approvers?.includes(person) ?? true) || also.some((signers) => maySign(person, signers));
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
    (["agent", "thread", "tool", "policy"] as const).every((field) => grant[field] === intent[field]) &&
    at < Date.parse(grant.expiresAt) &&
    staysInFolder(grant, intent.args)
  );
}
