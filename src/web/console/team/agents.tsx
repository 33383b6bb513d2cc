// An agent's two credentials: its key, and an API key.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AgentRow, ApiKeyRow } from "../../../service/team/rows.js";
import { Badge, Button, Notice, Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Action, Field, Form, Input } from "../frame/actions.js";
import { Loaded, useList } from "../frame/data.js";
import { Intro, Row, Rows, ShownOnce } from "../frame/lists.js";
import { href } from "../frame/router.js";
import type { ViewProps } from "../frame/view.js";
import { post, signAndPost } from "../service.js";
import { type AgentKey, downloadKeyFile, newAgentKey } from "../setup/agent-key.js";

function NewKey({ agentKey }: { agentKey: AgentKey }): VNode {
  return (
    <div class="card" role="status">
      <Notice tone="good" icon="key" title="The key is replaced">
        The new key of <Text value={agentKey.agentId} /> exists only on this page. Download it now, keep it
        secret, and delegate to the agent again.
      </Notice>
      <Button onPress={() => downloadKeyFile(agentKey)}>Download the key file</Button>
    </div>
  );
}

function Agent({ agent, replaceKey }: { agent: AgentRow; replaceKey?(id: string): Promise<void> }): VNode {
  const { id, publicKey, delegatedUntil } = agent;
  return (
    <Row
      title={id}
      mark={
        delegatedUntil ? <Badge tone="good">delegated</Badge> : <Badge tone="caution">no delegation</Badge>
      }
      facts={
        <>
          <code class="preview">{publicKey}</code>
          {delegatedUntil ? (
            <>
              Until <Time at={delegatedUntil} />
            </>
          ) : (
            "Its calls are refused."
          )}
        </>
      }
      controls={
        <>
          <a class="button small" href={href("delegations", undefined, { agent: id })}>
            Its delegations
          </a>
          {replaceKey && (
            <Action
              confirm={`Replace the key of ${id}? Its old key and its delegation stop working.`}
              act={() => replaceKey(id)}
            >
              Replace key
            </Action>
          )}
        </>
      }
    />
  );
}

export function AgentsView({ member }: ViewProps): VNode {
  const live = useList<AgentRow>("agents");
  const [made, setMade] = useState<AgentKey[]>([]);
  const administers = member.role === "administrator";
  async function replaceKey(id: string): Promise<void> {
    const key = await newAgentKey(id);
    // Kept before it is sent, and offered once the list shows it, so a lost reply does not lose the key.
    setMade((keys) => [...keys, key]);
    await signAndPost("agents/rekey", { id, publicKey: key.publicKey });
  }
  return (
    <>
      <Intro>An agent signs its calls with its key, within a delegation.</Intro>
      {administers && (
        <div>
          <a class="button primary" href={href("connect")}>
            Add an agent
          </a>
        </div>
      )}
      {made
        .filter((key) => live.value?.some(({ publicKey }) => publicKey === key.publicKey))
        .map((key) => (
          <NewKey key={key.publicKey} agentKey={key} />
        ))}
      <Loaded live={live}>
        {(agents) => (
          <Rows empty="There is no agent yet.">
            {agents.map((agent) => (
              <Agent key={agent.id} agent={agent} replaceKey={administers ? replaceKey : undefined} />
            ))}
          </Rows>
        )}
      </Loaded>
    </>
  );
}

function ApiKey({ apiKey, administers }: { apiKey: ApiKeyRow; administers: boolean }): VNode {
  const { id, name, createdAt, revokedAt } = apiKey;
  return (
    <Row
      title={name}
      mark={revokedAt ? <Badge tone="neutral">revoked</Badge> : <Badge tone="good">valid</Badge>}
      facts={
        <>
          <code>{id}</code> · made <Time at={createdAt} />
          {revokedAt && (
            <>
              {" "}
              · revoked <Time at={revokedAt} />
            </>
          )}
        </>
      }
      controls={
        administers &&
        !revokedAt && (
          <Action
            confirm={`Revoke ${name}? Whatever uses it is refused at once.`}
            act={() => post("api-keys/revoke", { id })}
          >
            Revoke
          </Action>
        )
      }
    />
  );
}

export function ApiKeysView({ member }: ViewProps): VNode {
  const live = useList<ApiKeyRow>("api-keys");
  const [made, setMade] = useState<{ id: string; key: string }>();
  const administers = member.role === "administrator";
  async function create(value: (name: string) => string): Promise<void> {
    setMade(await signAndPost<{ id: string; key: string }>("api-keys/create", { name: value("name") }));
  }
  const isRevoked = live.value?.some(({ id, revokedAt }) => id === made?.id && revokedAt);
  return (
    <>
      <Intro>
        An API key lets a program reach the service. It cannot approve, delegate or open this console.
      </Intro>
      {administers && (
        <Form label="Create API key" submit={create}>
          <Field label="Name">
            <Input name="name" required />
          </Field>
        </Form>
      )}
      {made && !isRevoked && (
        <ShownOnce title="API key created" secret={made.key}>
          Copy it now. It is not shown again.
        </ShownOnce>
      )}
      <Loaded live={live}>
        {(keys) => (
          <Rows empty="There is no API key yet.">
            {keys.map((apiKey) => (
              <ApiKey key={apiKey.id} apiKey={apiKey} administers={administers} />
            ))}
          </Rows>
        )}
      </Loaded>
    </>
  );
}
