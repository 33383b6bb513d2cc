import type { VNode } from "preact";
import type { DelegationRow, PolicyRow } from "../../../service/team/rows.js";
import { serviceTime } from "../../api.js";
import { Badge, Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Arguments } from "../../values/arguments.js";
import { Field, Form, Input } from "../frame/actions.js";
import { Loaded, useData } from "../frame/data.js";
import { Intro, Row, Rows } from "../frame/lists.js";
import { go, href } from "../frame/router.js";
import type { ViewProps } from "../frame/view.js";
import { list, post } from "../service.js";
import { checkedRules, RulesEditor } from "../setup/rules-editor.js";

function Policy({
  policy,
  agents,
  administers,
}: {
  policy: PolicyRow;
  agents: string[];
  administers: boolean;
}): VNode {
  const { id, name, rules, createdAt } = policy;
  const isOpen = Object.keys(rules).length === 0;
  const hasExpired = Date.parse(String(rules.expiresAt)) <= serviceTime();
  return (
    <Row
      title={name}
      mark={
        <>
          {agents.length > 0 && <Badge tone="good">in force</Badge>}
          {isOpen && <Badge tone="caution">allows everything</Badge>}
          {hasExpired && <Badge tone="neutral">expired</Badge>}
        </>
      }
      facts={
        <>
          <code>{id}</code> · added <Time at={createdAt} />
          {agents.length > 0 && (
            <>
              {" "}
              · binds <Text value={agents.join(", ")} />
            </>
          )}
        </>
      }
      controls={
        administers && (
          <a class="button small" href={href("policies", id)}>
            Edit a copy
          </a>
        )
      }
    >
      {!isOpen && (
        <details class="rules">
          <summary>Rules</summary>
          <Arguments args={rules} whole />
        </details>
      )}
    </Row>
  );
}

/** "payments" gives "payments v2", and then "payments v3". */
function nameOfCopy(name: string, policies: PolicyRow[]): string {
  const stem = name.replace(/ v\d+$/, "").slice(0, 90);
  let version = 2;
  while (policies.some((policy) => policy.name === `${stem} v${version}`)) version++;
  return `${stem} v${version}`;
}

interface EditorProps {
  policies: PolicyRow[];
  original?: PolicyRow;
  /** Those that the original binds. */
  agents: string[];
}

function Editor({ policies, original, agents }: EditorProps): VNode {
  async function save(value: (name: string) => string): Promise<void> {
    const rules = await checkedRules(value("rules"));
    const { id } = await post<{ id: string }>("policies/create", { name: value("name"), rules });
    const agent = agents.length === 1 ? agents[0] : undefined;
    go(agents.length > 0 ? href("delegations", undefined, { agent, policy: id }) : href("policies"));
  }
  return (
    <Form label="Save policy" submit={save}>
      <Field label="Name">
        <Input name="name" defaultValue={original && nameOfCopy(original.name, policies)} required />
      </Field>
      <RulesEditor original={original?.rules} />
    </Form>
  );
}

export function PoliciesView({ member, subject }: ViewProps): VNode {
  const live = useData("policies", () =>
    Promise.all([list<PolicyRow>("policies"), list<DelegationRow>("delegations")]),
  );
  const administers = member.role === "administrator";
  return (
    <>
      <Intro>
        A policy bounds a delegation, and never changes. Edit a copy: it binds an agent once administrators
        sign a new delegation.
      </Intro>
      <Loaded live={live}>
        {([policies, delegations]) => {
          const agentsUnder = (id: string): string[] =>
            delegations
              .filter(({ policy, state }) => policy === id && state === "active")
              .map(({ agent }) => agent);
          const original = policies.find(({ id }) => id === subject);
          if (administers && (original || subject === "new")) {
            return (
              <>
                <a href={href("policies")}>← All policies</a>
                <Editor
                  key={subject}
                  policies={policies}
                  original={original}
                  agents={original ? agentsUnder(original.id) : []}
                />
              </>
            );
          }
          return (
            <>
              {administers && (
                <div>
                  <a class="button primary" href={href("policies", "new")}>
                    Add a policy
                  </a>
                </div>
              )}
              <Rows empty="There is no policy yet.">
                {policies.map((policy) => (
                  <Policy
                    key={policy.id}
                    policy={policy}
                    agents={agentsUnder(policy.id)}
                    administers={administers}
                  />
                ))}
              </Rows>
            </>
          );
        }}
      </Loaded>
    </>
  );
}
