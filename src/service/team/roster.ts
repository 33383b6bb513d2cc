// Changes to people who are already enrolled. None may leave the service without an administrator.
import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import { pendingRequests, saveApprovals } from "../approvals/request-rows.js";
import { leaveAllGroups } from "./groups.js";
import { cancelInvitations } from "./invitations.js";
import type { MemberRole, PersonRow } from "./rows.js";

export function* listPeople(): SqlTask<PersonRow[]> {
  type Row = Omit<PersonRow, "passkeys"> & { id: string | null; createdAt: number };
  const rows = yield* all<Row>`select name, role, id, created_at as "createdAt" from people
    left join passkeys on person = name and removed_at is null order by name, created_at`;
  const people = new Map<string, PersonRow>();
  for (const { name, role, id, createdAt } of rows) {
    if (!people.has(name)) people.set(name, { name, role, passkeys: [] });
    if (id) people.get(name)?.passkeys.push({ id, createdAt });
  }
  return [...people.values()];
}

export function isActiveAdministrator({ role, passkeys }: PersonRow): boolean {
  return role === "administrator" && passkeys.length > 0;
}

/** Finds someone who is about to lose their rights, and refuses if nobody else could then administer. */
function* requireRemovable(name: string): SqlTask<PersonRow> {
  const people = yield* listPeople();
  const person = people.find((candidate) => candidate.name === name);
  if (!person) throw new CallsealError("not_found", "There is no such person.");
  if (isActiveAdministrator(person) && people.filter(isActiveAdministrator).length === 1) {
    throw new CallsealError(
      "conflict",
      "This is the last administrator. Appoint another one first, or replace their passkey.",
    );
  }
  return person;
}

/** Otherwise a signature would still count towards a quorum. */
function* withdrawSignatures(name: string): SqlTask {
  for (const { id, approvals } of yield* pendingRequests()) {
    const others = approvals.filter(({ person }) => person !== name);
    if (others.length < approvals.length) yield* saveApprovals(id, others, false);
  }
}

/** An open link would bring back the rights just taken away. */
function* withdrawUnfinished(name: string, by: string, log: Log): SqlTask {
  yield* cancelInvitations((open) => open.name === name || open.invitedBy === name, by, log);
  yield* withdrawSignatures(name);
}

export function* setRole(name: string, role: MemberRole, by: string, log: Log): SqlTask {
  if (role !== "administrator") yield* requireRemovable(name);
  // A user's passkey was registered on an API key's word, so it never gains a role.
  const changed =
    yield* first`update people set role = ${role} where name = ${name} and role <> 'user' returning name`;
  if (!changed) throw new CallsealError("not_found", "No approver, administrator or auditor has this name.");
  if (role !== "administrator") yield* withdrawUnfinished(name, by, log);
  if (role === "auditor") yield* leaveAllGroups(name);
  log({ kind: "administered", action: "person.role", subject: name, by, details: { role } });
}

/** Their passkeys stay, marked as removed, so that what they signed still verifies. */
export function* removePerson(name: string, by: string, log: Log): SqlTask {
  yield* requireRemovable(name);
  yield* run`update passkeys set removed_at = ${Date.now()} where person = ${name} and removed_at is null`;
  yield* run`delete from people where name = ${name}`;
  yield* leaveAllGroups(name);
  yield* withdrawUnfinished(name, by, log);
  log({ kind: "administered", action: "person.remove", subject: name, by });
}

/** Whoever found the passkey may have made links with it, so those end too. `cancelled` says whose they were. */
export function* removePasskey(
  name: string,
  id: string,
  by: string,
  log: Log,
): SqlTask<{ cancelled: string[] }> {
  const held = yield* all<{
    id: string;
  }>`select id from passkeys where person = ${name} and removed_at is null`;
  if (!held.some((passkey) => passkey.id === id))
    throw new CallsealError("not_found", "There is no such passkey.");
  if (held.length === 1) yield* requireRemovable(name);
  yield* run`update passkeys set removed_at = ${Date.now()} where id = ${id}`;
  yield* withdrawSignatures(name);
  log({ kind: "administered", action: "passkey.remove", subject: id, by, details: { person: name } });
  const cancelled = yield* cancelInvitations(
    // A link from an earlier version does not say which of its maker's passkeys signed for it.
    ({ signedWith, invitedBy }) => (signedWith ? signedWith === id : invitedBy === name),
    by,
    log,
  );
  return { cancelled };
}
