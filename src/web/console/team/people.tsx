import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Member } from "../../../service/http/console/shared.js";
import type { InvitationRow, Invited, MemberRole, PersonRow } from "../../../service/team/rows.js";
import { Countdown } from "../../ui/countdown.js";
import { Icon } from "../../ui/icon.js";
import { Badge, Notice, Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Action, Field, Form, Input, Select } from "../frame/actions.js";
import { Loaded, useData } from "../frame/data.js";
import { Intro, Row, Rows, ShownOnce } from "../frame/lists.js";
import type { ViewProps } from "../frame/view.js";
import { list, post, signAndPost } from "../service.js";

const ROLES: [MemberRole, string][] = [
  ["approver", "Approver"],
  ["administrator", "Administrator"],
  ["auditor", "Auditor"],
];
const PURPOSES: Record<InvitationRow["purpose"], string> = {
  join: "To join",
  "add-passkey": "To add a passkey",
  "replace-passkey": "To replace a passkey",
};

/** Shows what a change has to tell, above the lists. */
type Tell = (news?: VNode) => void;

function invitationNews(name: string, made: Invited): VNode {
  return "link" in made ? (
    <ShownOnce title="Invitation ready" secret={made.link}>
      Whoever opens this link first enrols a passkey as <Text value={name} />. It works once, while it is
      listed under Open invitations.
    </ShownOnce>
  ) : (
    <ShownOnce title="Invitation ready" secret={made.invitation}>
      Your app sends this as the invitation to /register/start, to replace the passkey of{" "}
      <Text value={name} />.
    </ShownOnce>
  );
}

function cancelledNews(names: string[]): VNode {
  return (
    <div role="status">
      <Notice tone="caution" icon="warning" title="Invitations cancelled">
        The removed passkey had made the links for <Text value={names.join(", ")} />. Make new ones.
      </Notice>
    </div>
  );
}

function Person({ person, member, tell }: { person: PersonRow; member: Member; tell: Tell }): VNode {
  const { name, role, passkeys } = person;
  const administers = member.role === "administrator";
  const manages = member.role !== "auditor";
  async function link(path: string, fields: Record<string, string> = {}): Promise<void> {
    tell(invitationNews(name, await signAndPost(path, { name, ...fields })));
  }
  async function removePasskey(id: string): Promise<void> {
    const { cancelled } = await signAndPost<{ cancelled: string[] }>("passkeys/remove", { name, id });
    if (cancelled.length > 0) tell(cancelledNews(cancelled));
  }
  const controls = manages && (
    <>
      {role === "user" ? (
        <Action act={() => link("people/invite", { role })}>Replace passkey</Action>
      ) : (
        <Action act={() => link("passkeys/add")}>Add passkey</Action>
      )}
      {administers && role !== "user" && (
        <details class="more">
          <summary class="button small">Change role</summary>
          {ROLES.filter(([other]) => other !== role).map(([other]) => (
            <Action key={other} act={() => signAndPost("people/role", { name, role: other })}>
              Make {other}
            </Action>
          ))}
        </details>
      )}
      {administers && (
        <Action confirm={`Remove ${name}?`} act={() => signAndPost("people/remove", { name })}>
          Remove person
        </Action>
      )}
    </>
  );
  return (
    <Row
      title={name}
      mark={<Badge tone={role === "administrator" ? "good" : "neutral"}>{role}</Badge>}
      facts={passkeys.length === 0 ? "No passkey, so they cannot sign" : name === member.name && "You"}
      controls={controls}
    >
      {passkeys.map(({ id, createdAt }) => (
        <div key={id} class="passkey">
          <Icon name="key" />
          <span>
            <code>{id.slice(0, 8)}</code> added <Time at={createdAt} />
          </span>
          {manages && role !== "user" && (
            <Action act={() => link("passkeys/add", { replaces: id })}>Replace</Action>
          )}
          {manages && (
            <Action confirm={`Remove this passkey of ${name}?`} act={() => removePasskey(id)}>
              Remove passkey
            </Action>
          )}
        </div>
      ))}
    </Row>
  );
}

function Invitation({
  invitation,
  member,
  tell,
}: {
  invitation: InvitationRow;
  member: Member;
  tell: Tell;
}): VNode {
  const { id, name, role, purpose, invitedBy, expiresAt } = invitation;
  return (
    <Row
      title={name}
      mark={<Badge tone="caution">{role}</Badge>}
      facts={
        <>
          {PURPOSES[purpose]} · from <Text value={invitedBy} /> · expires{" "}
          <Countdown until={new Date(expiresAt).toISOString()} />
        </>
      }
      controls={
        member.role !== "auditor" && (
          <Action act={() => post("invitations/cancel", { id }).then(() => tell())}>Cancel invitation</Action>
        )
      }
    />
  );
}

export function PeopleView({ member }: ViewProps): VNode {
  const live = useData("people", () =>
    Promise.all([list<PersonRow>("people"), list<InvitationRow>("invitations")]),
  );
  const [news, tell] = useState<VNode>();
  async function invite(value: (name: string) => string): Promise<void> {
    const name = value("name");
    tell(invitationNews(name, await signAndPost("people/invite", { name, role: value("role") })));
  }
  return (
    <>
      <Intro>
        These people sign in and sign with their passkeys. What a removed passkey signed before still
        verifies.
      </Intro>
      {member.role === "administrator" && (
        <Form label="Invite" submit={invite}>
          <Field label="Name">
            <Input name="name" required />
          </Field>
          <Field label="Role">
            <Select name="role" options={ROLES} />
          </Field>
        </Form>
      )}
      {news}
      <Loaded live={live}>
        {([people, invitations]) => (
          <>
            {invitations.length > 0 && (
              <>
                <h2>Open invitations</h2>
                <Rows label="Open invitations" empty="">
                  {invitations.map((invitation) => (
                    <Invitation key={invitation.id} invitation={invitation} member={member} tell={tell} />
                  ))}
                </Rows>
                <h2>Enrolled</h2>
              </>
            )}
            <Rows key="people" label="People" empty="Nobody has enrolled.">
              {people.map((person) => (
                <Person key={person.name} person={person} member={member} tell={tell} />
              ))}
            </Rows>
          </>
        )}
      </Loaded>
    </>
  );
}
