// One flow from nothing to an agent that works.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { DelegationRow, PolicyRow } from "../../../service/team/rows.js";
import { LiveRequest } from "../../request/live-request.js";
import { Button, Command, Notice, Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Field, Form, Input, Select } from "../frame/actions.js";
import { Loaded, refreshAll, useList } from "../frame/data.js";
import { Copyable, Intro } from "../frame/lists.js";
import type { ViewProps } from "../frame/view.js";
import { downloadKeyFile } from "./agent-key.js";
import { TermFields } from "./proposal.js";
import { RulesEditor } from "./rules-editor.js";
import { type Connection, connectAgent, type Secrets, variablesOf } from "./steps.js";

const STEPS = ["Describe the agent", "Sign its delegation", "Copy its variables"];

function Steps({ current }: { current: number }): VNode {
  return (
    <ol class="steps">
      {STEPS.map((step, index) => (
        <li key={step} aria-current={index === current ? "step" : undefined}>
          {step}
        </li>
      ))}
    </ol>
  );
}

function Describe({ onDone }: { onDone(connection: Connection): void }): VNode {
  const live = useList<PolicyRow>("policies");
  const secrets = useRef<Secrets>({}).current;
  const [policy, setPolicy] = useState("");
  return (
    <>
      <Steps current={0} />
      <Loaded live={live}>
        {(policies) => (
          <Form label="Create and review" submit={(value) => connectAgent(value, secrets).then(onDone)}>
            <Field label="Agent id">
              <Input name="agent" placeholder="billing" required />
            </Field>
            <Field label="API key">
              <Select
                name="apiKey"
                options={[
                  ["new", "Make a new one"],
                  ["own", "I have one"],
                ]}
              />
            </Field>
            <Field label="Policy">
              <Select
                name="policy"
                value={policy}
                options={[["", "Write a new one"], ...policies.map(({ id, name }) => [id, name] as const)]}
                onChange={(event) => setPolicy(event.currentTarget.value)}
              />
            </Field>
            {!policy && <RulesEditor />}
            <TermFields />
          </Form>
        )}
      </Loaded>
    </>
  );
}

function Standing({
  delegation: { agent, state, expiresAt, endedBecause },
}: {
  delegation: DelegationRow;
}): VNode {
  if (state === "active") {
    return (
      <Notice tone="good" icon="check" title="The agent is ready">
        <Text value={agent} /> may sign its own calls until <Time at={expiresAt} />.
      </Notice>
    );
  }
  return state === "proposed" ? (
    <Notice tone="caution" icon="clock" title="Its calls are refused until the delegation is signed">
      Other administrators find it in their inbox. You can copy the variables now.
    </Notice>
  ) : (
    <Notice tone="bad" icon="cross" title="This delegation is not in force">
      <Text value={endedBecause ?? `It is ${state}.`} /> The variables work once you sign another, under
      Delegations.
    </Notice>
  );
}

function Finish({ connection, onDone }: { connection: Connection; onDone(): void }): VNode {
  const live = useList<DelegationRow>("delegations");
  const delegation = live.value?.find(({ id }) => id === connection.delegation.id);
  const isProposed = (delegation?.state ?? "proposed") === "proposed";
  useEffect(() => {
    const askFirst = (event: Event): void => event.preventDefault();
    addEventListener("beforeunload", askFirst);
    return () => removeEventListener("beforeunload", askFirst);
  }, []);
  return (
    <>
      <Steps current={isProposed ? 1 : 2} />
      {isProposed && <LiveRequest id={connection.delegation.request} onChange={refreshAll} />}
      <section class="card" aria-label="Variables">
        <Loaded live={live}>
          {() => <div role="status">{delegation && <Standing delegation={delegation} />}</div>}
        </Loaded>
        <p>
          Give these to the agent's process, and <Command>createSeal</Command> finds the service. They hold
          secrets that the service cannot show again, so copy them before you close or reload this tab.
          {!connection.apiKey && " Add your own CALLSEAL_API_KEY."}
        </p>
        <Copyable text={variablesOf(connection)} />
        <div class="controls">
          <Button class="button small" onPress={() => downloadKeyFile(connection.agentKey)}>
            Download the key as a file
          </Button>
          <Button class="button small" onPress={onDone}>
            Connect another agent
          </Button>
        </div>
      </section>
    </>
  );
}

/** By who made it. It outlives the view, so that a look at the inbox does not lose secrets that are not yet copied. */
const unfinished = new Map<string, Connection | undefined>();

export function ConnectView({ member }: ViewProps): VNode {
  const [connection, show] = useState(unfinished.get(member.name));
  function setConnection(next?: Connection): void {
    unfinished.set(member.name, next);
    show(next);
  }
  return (
    <>
      <Intro>
        This makes the agent's key, an API key, a policy and a delegation. The key is made in your browser.
      </Intro>
      {connection ? (
        <Finish connection={connection} onDone={() => setConnection(undefined)} />
      ) : (
        <Describe onDone={setConnection} />
      )}
    </>
  );
}
