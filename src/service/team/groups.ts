// Groups of approvers, which a policy names as `group:NAME`.
import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import { GROUP_NAME, GROUP_NAME_RULE, type Signatory } from "../../verify/grant.js";
import { pendingRequests, saveApprovals } from "../approvals/request-rows.js";
import type { Membership } from "./rows.js";

export function listMemberships(): SqlTask<Membership[]> {
  return all<Membership>`select group_name as "group", person from group_members order by group_name, person`;
}

/** A person, with the groups that they are in now. */
export function* signatory(person: string): SqlTask<Signatory> {
  const rows = yield* all<{
    group_name: string;
  }>`select group_name from group_members where person = ${person}`;
  return rows.length > 0 ? { person, groups: rows.map((row) => row.group_name).sort() } : { person };
}

/** A signature counts for a group only if its signer was a member then, and is one now. */
export function* withStandingGroups<Signed extends Signatory>(signed: Signed): SqlTask<Signed> {
  if (!signed.groups) return signed;
  const { groups = [] } = yield* signatory(signed.person);
  return { ...signed, groups: signed.groups.filter((group) => groups.includes(group)) };
}

export function* addMember({ group, person }: Membership, by: string, log: Log): SqlTask {
  if (!GROUP_NAME.test(group))
    throw new CallsealError("invalid_request", `A group's name is ${GROUP_NAME_RULE}.`);
  // A user's passkey was registered on an API key's word, so it never gains a right.
  if (
    !(yield* first`select name from people where name = ${person} and role in ('approver', 'administrator')`)
  )
    throw new CallsealError("not_found", "No approver or administrator has this name. They enrol first.");
  const added = yield* first`insert into group_members (person, group_name) values (${person}, ${group})
    on conflict do nothing returning person`;
  if (added) log({ kind: "administered", action: "group.add", subject: person, by, details: { group } });
}

export function* removeMember({ group, person }: Membership, by: string, log: Log): SqlTask {
  if (
    !(yield* first`delete from group_members where person = ${person} and group_name = ${group} returning person`)
  )
    throw new CallsealError("not_found", "This person is not in that group.");
  // Otherwise their signature would fill a place in a quorum that the claim then finds empty.
  for (const { id, approvals, terms } of yield* pendingRequests()) {
    if (![terms, ...(terms.also ?? [])].some(({ approvers }) => approvers?.includes(`group:${group}`)))
      continue;
    const others = approvals.filter((approval) => approval.person !== person);
    if (others.length < approvals.length) yield* saveApprovals(id, others, false);
  }
  log({ kind: "administered", action: "group.remove", subject: person, by, details: { group } });
}

/** Someone who later enrols under the same name inherits nothing. */
export function leaveAllGroups(person: string): SqlTask {
  return run`delete from group_members where person = ${person}`;
}
