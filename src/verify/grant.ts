import { sha256 } from "#crypto";
import { canonicalJson, type Json } from "./canonical.js";
import { challengeOf, type Intent } from "./intent.js";
import type { PasskeyApproval } from "./passkey.js";

export const GRANT_VERSION = "callseal.grant.v1";

/** Who has to sign. */
export interface Signers {
  /** How many different people. */
  quorum: number;
  /** Their names. Left out, any approver or administrator may sign. */
  approvers?: readonly string[];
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
  { quorum, approvers, grant: offer }: Signers & { grant?: Pick<Grant, "paths"> },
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
  };
}

/** The 32 bytes that get signed, as base64url. */
export function challengeOfGrant(grant: Grant): string {
  return sha256(canonicalJson(grant));
}

export function hasQuorum(approvals: readonly PasskeyApproval[], { quorum, approvers }: Signers): boolean {
  const people = approvals.map(({ person }) => person).filter((name) => approvers?.includes(name) ?? true);
  return new Set(people).size >= quorum;
}

function isUnder(folder: string, path: Json | undefined): boolean {
  if (typeof path !== "string" || path.split(/[\\/]/).includes("..")) return false;
  const separator = folder.startsWith("/") ? "/" : "\\";
  return path === folder || path.startsWith(folder.endsWith(separator) ? folder : folder + separator);
}

/** A path that is left out lies nowhere: the tool would choose it. */
function liesUnder(folder: string, value: Json | undefined, [step, ...rest]: string[]): boolean {
  const all = (items: Json[]): boolean =>
    items.length > 0 && items.every((item) => liesUnder(folder, item, rest));
  if (step === undefined) return Array.isArray(value) ? all(value) : isUnder(folder, value);
  if (typeof value !== "object" || value === null) return false;
  if (step === "*") return all(Object.values(value));
  return Object.hasOwn(value, step) && liesUnder(folder, Reflect.get(value, step), rest);
}

export function staysInFolder({ folder, paths }: Pick<Grant, "folder" | "paths">, args: Json): boolean {
  if (folder === undefined || paths === undefined) return folder === paths;
  return paths.length > 0 && paths.every((name) => liesUnder(folder, args, name.split(".")));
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
