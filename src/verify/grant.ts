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
  /** Their names, or `group:NAME`. Left out, any approver or administrator may sign. */
  approvers?: readonly string[];
  /** Other sets of signers, each of which must be met too. One person may count in several. */
  also?: readonly Omit<Signers, "also">[];
}

/** Someone who signs, with the groups that the service found them in. */
export type Signatory = Pick<PasskeyApproval, "person" | "groups">;

export const GROUP_NAME: RegExp = /^[\w.-]{1,64}$/;
export const GROUP_NAME_RULE = "1 to 64 letters, digits, dots, dashes or underscores";

/** "managers" for "group:managers", and undefined for a person's name. */
export const groupIn = (approver: string): string | undefined => /^group:(.*)$/s.exec(approver)?.[1];

/** Only membership meets a group, whatever a person is called. */
function isAmong({ person, groups = [] }: Signatory, approvers: Signers["approvers"]): boolean {
  return (
    approvers?.some((approver) => {
      const group = groupIn(approver);
      return group === undefined ? approver === person : groups.includes(group);
    }) ?? true
  );
}

export const peopleIn = (signed: readonly Signatory[]): string[] => signed.map(({ person }) => person);

/** The sets that `signed` leaves unmet, each with only the count and the names that remain. */
export function stillNeeded(signed: readonly Signatory[], signers: Signers): Omit<Signers, "also">[] {
  return [signers, ...(signers.also ?? [])]
    .map(({ quorum, approvers }) => ({
      quorum: quorum - new Set(peopleIn(signed.filter((each) => isAmong(each, approvers)))).size,
      approvers: approvers?.filter((name) => groupIn(name) !== undefined || !peopleIn(signed).includes(name)),
    }))
    .filter(({ quorum }) => quorum > 0);
}

export function hasQuorum(signed: readonly Signatory[], signers: Signers): boolean {
  return stillNeeded(signed, signers).length === 0;
}

/** Whether a signature by `who` would bring a call closer to running. */
export function maySign(who: Signatory, signers: Signers, signed: readonly Signatory[] = []): boolean {
  return (
    !peopleIn(signed).includes(who.person) &&
    stillNeeded(signed, signers).some(({ approvers }) => isAmong(who, approvers))
  );
}

export const takesAnyOne = ({ quorum, approvers, also }: Signers): boolean =>
  quorum === 1 && !approvers && !also;

/** "1 of ann, bo; and cy" */
export function describeNeeded(signed: readonly Signatory[], signers: Signers): string {
  const sets = stillNeeded(signed, signers).map(({ quorum, approvers }) => {
    if (!approvers) return quorum === 1 ? "any 1 person" : `any ${quorum} people`;
    const isEveryone = approvers.length === quorum && approvers.every((name) => groupIn(name) === undefined);
    return isEveryone ? approvers.join(" and ") : `${quorum} of ${approvers.join(", ")}`;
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
  /** It also covers calls that come after the tool's own untrusted results. */
  ownResults?: true;
}

/** What a signer is told of untrusted content. */
export function grantCaveat({ ownResults }: Pick<Grant, "ownResults">): string {
  return ownResults
    ? "Nobody checks this tool's results, and text in them could steer the calls that follow. This grant covers those calls too. Untrusted content from anywhere else, or signs of planted instructions, make the agent ask again, as does a call that the policy says a person must see."
    : "The agent still asks about a call that the policy says a person must see, such as one that it holds because of untrusted content, and after signs of planted instructions.";
}

export function grantFor(
  intent: Intent,
  { quorum, approvers, also, grant: offer }: Signers & { grant?: Pick<Grant, "paths" | "ownResults"> },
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
    ownResults: offer?.ownResults,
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
