// One-time links that enrol a passkey. A link for a new person never opens an account that exists.
import { randomBytes } from "node:crypto";
import { sha256 } from "#crypto";
import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import { foldedName, isLogsOwnName, NAME, NAME_RULE } from "./names.js";
import type { Role } from "./passkeys.js";
import type { InvitationRow, Invited } from "./rows.js";

export const INVITATION_MINUTES = 15;
/** The expiry of a cancelled invitation. Its row stays, so that whoever waits for it does not take it for used. */
const CANCELLED = 0;
const ADVICE =
  "To give them another passkey, use Add passkey in the console, or `callseal people add-passkey`.";

export interface Inviter {
  name: string;
  /** The passkey that signed for the link, which ends with it. */
  passkey?: string;
}

export interface Invitation extends InvitationRow {
  tokenHash: string;
  signedWith: string | null;
  /** The passkey that is removed once the new one is enrolled. */
  replaces: string | null;
}

type Offer = Pick<Invitation, "name" | "role" | "purpose"> & { replaces?: string };

export function* openInvitations(): SqlTask<Invitation[]> {
  const rows = yield* all<Omit<Invitation, "id">>`select token_hash as "tokenHash", person as name, role,
      coalesce(purpose, 'join') as purpose, invited_by as "invitedBy", expires_at as "expiresAt",
      signed_with as "signedWith", replaces
    from invitations where expires_at > ${Date.now()} order by expires_at, token_hash`;
  return rows.map((row) => ({ ...row, id: `inv_${sha256(row.tokenHash).slice(0, 16)}` }));
}

export function* listInvitations(): SqlTask<InvitationRow[]> {
  return (yield* openInvitations()).map(({ tokenHash, signedWith, replaces, ...row }) => row);
}

export function* invitationState(token: string): SqlTask<"open" | "used" | "expired" | "cancelled"> {
  const row = yield* first<{
    expires_at: number;
  }>`select expires_at from invitations where token_hash = ${sha256(token)}`;
  if (!row) return "used";
  if (row.expires_at === CANCELLED) return "cancelled";
  return row.expires_at > Date.now() ? "open" : "expired";
}

/** Cancels the open invitations that match, and gives the names that they were for. */
export function* cancelInvitations(
  matches: (invitation: Invitation) => boolean,
  by: string,
  log: Log,
): SqlTask<string[]> {
  const cancelled = (yield* openInvitations()).filter(matches);
  for (const { tokenHash, name } of cancelled) {
    yield* run`update invitations set expires_at = ${CANCELLED} where token_hash = ${tokenHash}`;
    log({ kind: "administered", action: "invitation.cancel", subject: name, by });
  }
  return cancelled.map(({ name }) => name);
}

export function* cancelInvitation(id: string, by: string, log: Log): SqlTask {
  const cancelled = yield* cancelInvitations((invitation) => invitation.id === id, by, log);
  if (cancelled.length === 0) throw new CallsealError("not_found", "No open invitation has this id.");
}

/** Whoever has this name, or one that differs only in letter case or width. */
export function* namesake(name: string): SqlTask<{ name: string; role: Role } | undefined> {
  const people = yield* all<{ name: string; role: Role }>`select name, role from people`;
  return (
    people.find((person) => person.name === name) ??
    people.find((person) => foldedName(person.name) === foldedName(name))
  );
}

export function* requireFreeName(name: string, advice = ADVICE): SqlTask {
  const holder = yield* namesake(name);
  if (holder?.role === "user")
    throw new CallsealError("conflict", 'This name belongs to an app\'s user, whose role is always "user".');
  if (holder) throw new CallsealError("conflict", `${holder.name} is already enrolled. ${advice}`);
}

function* createInvitation({ name, role, purpose, replaces }: Offer, by: Inviter, log: Log): SqlTask<string> {
  const token = randomBytes(24).toString("hex");
  yield* run`insert into invitations (token_hash, person, role, invited_by, expires_at, purpose, replaces, signed_with)
    values (${sha256(token)}, ${name}, ${role}, ${by.name}, ${Date.now() + INVITATION_MINUTES * 60_000},
      ${purpose}, ${replaces ?? null}, ${by.passkey ?? null})`;
  const details = { role, purpose, replaces };
  log({ kind: "administered", action: "person.invite", subject: name, by: by.name, details });
  return token;
}

export function requirePersonName(name: string): void {
  if (!NAME.test(name)) throw new CallsealError("invalid_option", `A person's name is ${NAME_RULE}.`);
  if (isLogsOwnName(name))
    throw new CallsealError("invalid_option", `The log uses "${name}" for itself. Choose another name.`);
  if (/^group\s*:/.test(foldedName(name)))
    throw new CallsealError(
      "invalid_option",
      'A person\'s name cannot start with "group:", which names a group.',
    );
}

/** The token of a link for a new person, or for a user, the one that lets `/register/start` replace their passkey. */
export function* invitePerson(name: string, role: Role, by: Inviter, log: Log): SqlTask<string> {
  requirePersonName(name);
  if (role === "user") return yield* createInvitation({ name, role, purpose: "replace-passkey" }, by, log);
  yield* requireFreeName(name);
  const open = (yield* openInvitations()).find((other) => foldedName(other.name) === foldedName(name));
  if (open) {
    const advice = `Cancel it first, in the console or with \`callseal invitations cancel ${open.id}\`.`;
    throw new CallsealError("conflict", `${open.name} has an open invitation. ${advice}`);
  }
  return yield* createInvitation({ name, role, purpose: "join" }, by, log);
}

/** Like `invitePerson`, with the reply that the console and the command give. */
export function* invite(
  { name, role, url }: { name: string; role: Role; url: string },
  by: Inviter,
  log: Log,
): SqlTask<Invited> {
  if (role === "user" && !(yield* first`select name from people where name = ${name} and role = 'user'`))
    throw new CallsealError("not_found", "No user that an app registered has this name.");
  const token = yield* invitePerson(name, role, by, log);
  return role === "user" ? { invitation: token } : { link: `${url}/enroll/${token}` };
}

/** The token of a link whose holder becomes this person, with all their rights. */
export function* invitePasskey(
  { name, replaces }: { name: string; replaces?: string },
  by: Inviter,
  log: Log,
): SqlTask<string> {
  const holder = yield* first<{
    role: Role;
  }>`select role from people where name = ${name} and role <> 'user'`;
  if (!holder) throw new CallsealError("not_found", "No approver, administrator or auditor has this name.");
  if (
    replaces !== undefined &&
    !(yield* first`select id from passkeys where id = ${replaces} and person = ${name} and removed_at is null`)
  )
    throw new CallsealError("not_found", `${name} has no passkey with this id.`);
  const purpose = replaces ? "replace-passkey" : "add-passkey";
  return yield* createInvitation({ name, role: holder.role, purpose, replaces }, by, log);
}
