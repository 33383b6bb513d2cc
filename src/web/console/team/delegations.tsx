import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AgentRow, DelegationRow, PolicyRow } from "../../../service/team/rows.js";
import { Badge, Notice, Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { RulesDiff } from "../../values/rules-diff.js";
import { Action, Field, Form, Select } from "../frame/actions.js";
import { Loaded, useData } from "../frame/data.js";
import { Intro, Row, Rows } from "../frame/lists.js";
import { go, href } from "../frame/router.js";
import type { ViewProps } from "../frame/view.js";
import { list, signAndPost } from "../service.js";
import { propose, TermFields } from "../setup/proposal.js";

function Delegation({ delegation, administers }: { delegation: DelegationRow; administers: boolean }): VNode {
  const { id, agent, policyName, request, state, expiresAt, endedBecause } = delegation;
  const tone = state === "active" ? "good" : state === "proposed" ? "caution" : "neutral";
  return (
    <Row
      title={agent}
      mark={<Badge tone={tone}>{state}</Badge>}
      facts={
        <>
          <Text value={policyName} />
          {tone !== "neutral" && (
            <>
              {" "}
              · until <Time at={expiresAt} />
            </>
          )}
          {endedBecause && (
            <>
              {" "}
              · <Text value={endedBecause} />
            </>
          )}
          <code class="preview">{id}</code>
        </>
      }
      controls={
        administers && (
          <>
            {state === "proposed" && (
              <a class="button small primary" href={href("inbox", request)}>
                Review
              </a>
            )}
            {state === "active" && (
              <Action
                confirm={`Revoke the delegation of ${agent}? Its calls are refused at once.`}
                act={() => signAndPost("delegations/revoke", { id })}
              >
                Revoke
              </Action>
            )}
          </>
        )
      }
    />
  );
}

interface ProposalProps {
  agents: AgentRow[];
  policies: PolicyRow[];
  delegations: DelegationRow[];
  query: ViewProps["query"];
}

function ProposalForm({ agents, policies, delegations, query }: ProposalProps): VNode {
  const find = (state: string, id?: string): DelegationRow | undefined =>
    delegations.find((delegation) => delegation.agent === id && delegation.state === state);
  const usualPolicy = (id?: string): string | undefined =>
    query.policy ?? find("active", id)?.policy ?? policies[0]?.id;
  const [agent, setAgent] = useState((agents.find(({ id }) => id === query.agent) ?? agents[0])?.id);
  const [policy, setPolicy] = useState(usualPolicy(agent));
  const [before, after] = [find("active", agent)?.policy, policy].map((id) =>
    policies.find((row) => row.id === id),
  );
  async function submit(value: (name: string) => string): Promise<void> {
    go(href("inbox", (await propose(value("agent"), value("policy"), value)).request));
  }
  return (
    <Form label="Propose and review" submit={submit}>
      <Field label="Agent">
        <Select
          name="agent"
          value={agent}
          options={agents.map(({ id }) => [id, id])}
          onChange={({ currentTarget: { value } }) => {
            setAgent(value);
            setPolicy(usualPolicy(value));
          }}
        />
      </Field>
      <Field label="Policy">
        <Select
          name="policy"
          value={policy}
          required
          options={policies.map(({ id, name }) => [id, name])}
          onChange={(event) => setPolicy(event.currentTarget.value)}
        />
      </Field>
      <TermFields />
      {before && after && before !== after && <RulesDiff before={before.rules} after={after.rules} />}
      {find("proposed", agent) && (
        <Notice tone="caution" icon="warning" title="This agent has a proposal waiting">
          A new one takes its place, and the older one can no longer be signed.
        </Notice>
      )}
    </Form>
  );
}

export function DelegationsView({ member, subject, query }: ViewProps): VNode {
  const live = useData("delegations", () =>
    Promise.all([list<DelegationRow>("delegations"), list<AgentRow>("agents"), list<PolicyRow>("policies")]),
  );
  const administers = member.role === "administrator";
  const isWanted = ({ id, agent }: DelegationRow): boolean =>
    id === (subject ?? id) && agent === (query.agent ?? agent);
  return (
    <>
      <Intro>
        A delegation lets an agent sign its own calls within a policy. Granting and revoking each take a
        passkey.
      </Intro>
      {(subject || query.agent) && <a href={href("delegations")}>← All delegations</a>}
      <Loaded live={live}>
        {([delegations, agents, policies]) => (
          <>
            {administers &&
              !subject &&
              (agents.length > 0 && policies.length > 0 ? (
                <ProposalForm key={JSON.stringify(query)} {...{ agents, policies, delegations, query }} />
              ) : (
                <Notice tone="neutral" icon="person" title="Nothing to delegate yet">
                  A delegation needs an agent and a policy. <a href={href("connect")}>Make both at once</a>.
                </Notice>
              ))}
            <Rows empty="There is no delegation here.">
              {delegations.filter(isWanted).map((delegation) => (
                <Delegation key={delegation.id} delegation={delegation} administers={administers} />
              ))}
            </Rows>
          </>
        )}
      </Loaded>
    </>
  );
}
