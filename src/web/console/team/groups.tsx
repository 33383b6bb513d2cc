import type { VNode } from "preact";
import type { Membership, PersonRow } from "../../../service/team/rows.js";
import { Icon } from "../../ui/icon.js";
import { counted } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Action, Field, Form, Input, Select } from "../frame/actions.js";
import { Loaded, useData } from "../frame/data.js";
import { Intro, Row, Rows } from "../frame/lists.js";
import type { ViewProps } from "../frame/view.js";
import { list, signAndPost } from "../service.js";

function canSign({ role, passkeys }: PersonRow): boolean {
  return (role === "approver" || role === "administrator") && passkeys.length > 0;
}

function Group({
  group,
  members,
  administers,
}: {
  group: string;
  members: PersonRow[];
  administers: boolean;
}): VNode {
  return (
    <Row title={`group:${group}`} facts={`${counted(members.filter(canSign).length, "member")} who can sign`}>
      {members.map((member) => (
        <div key={member.name} class="passkey">
          <Icon name="person" />
          <span>
            <Text value={member.name} />
            {!canSign(member) && " · cannot sign"}
          </span>
          {administers && (
            <Action
              confirm={`Take ${member.name} out of ${group}?`}
              act={() => signAndPost("groups/remove", { group, person: member.name })}
            >
              Remove from group
            </Action>
          )}
        </div>
      ))}
    </Row>
  );
}

function AddForm({ people, groups }: { people: PersonRow[]; groups: string[] }): VNode {
  return (
    <Form
      label="Add to group"
      submit={(value) =>
        signAndPost("groups/add", { group: value("group").replace(/^group:/, ""), person: value("person") })
      }
    >
      <Field label="Group">
        <Input name="group" list="groups" placeholder="managers" required />
      </Field>
      <datalist id="groups">
        {groups.map((group) => (
          <option key={group} value={group} />
        ))}
      </datalist>
      <Field label="Person">
        <Select name="person" options={people.filter(canSign).map(({ name }) => [name, name])} />
      </Field>
    </Form>
  );
}

export function GroupsView({ member }: ViewProps): VNode {
  const live = useData("groups", () => Promise.all([list<Membership>("groups"), list<PersonRow>("people")]));
  const administers = member.role === "administrator";
  return (
    <>
      <Intro>A policy names a group among its approvers as group:NAME.</Intro>
      <Loaded live={live}>
        {([memberships, people]) => {
          const groups = [...new Set(memberships.map(({ group }) => group))];
          const membersOf = (wanted: string): PersonRow[] => {
            const names = new Set(
              memberships.filter(({ group }) => group === wanted).map(({ person }) => person),
            );
            return people.filter(({ name }) => names.has(name));
          };
          return (
            <>
              {administers && <AddForm people={people} groups={groups} />}
              <Rows empty="There is no group yet.">
                {groups.map((group) => (
                  <Group key={group} group={group} members={membersOf(group)} administers={administers} />
                ))}
              </Rows>
            </>
          );
        }}
      </Loaded>
    </>
  );
}
