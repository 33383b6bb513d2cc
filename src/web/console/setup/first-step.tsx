// What to do next, until a new console is of use.
import type { VNode } from "preact";
import type { AgentRow, PersonRow } from "../../../service/team/rows.js";
import type { Children } from "../../ui/parts.js";
import { useList } from "../frame/data.js";
import { href } from "../frame/router.js";

function Step({
  title,
  view,
  label,
  children,
}: Children & { title: string; view: string; label: string }): VNode {
  return (
    <section class="card first-step" aria-label="First step">
      <div>
        <strong>{title}</strong>
        <p class="muted">{children}</p>
      </div>
      <a class="button primary" href={href(view)}>
        {label}
      </a>
    </section>
  );
}

export function FirstAgent(): VNode | null {
  const { value: agents, error } = useList<AgentRow>("agents");
  if (!agents || error || agents.some(({ delegatedUntil }) => delegatedUntil)) return null;
  return agents.length === 0 ? (
    <Step title="Connect your first agent" view="connect" label="Get started">
      It takes one form and your passkey, and ends with the variables to copy.
    </Step>
  ) : (
    <Step title="No agent has a delegation in force" view="delegations" label="See the delegations">
      Every call is refused until administrators sign one.
    </Step>
  );
}

/** Only the store's owner can be here before anyone has enrolled. */
export function FirstApprover(): VNode | null {
  const { value: people, error } = useList<PersonRow>("people");
  if (!people || error || people.some(({ passkeys }) => passkeys.length > 0)) return null;
  return (
    <Step title="Enrol the first approver" view="people" label="Get started">
      Nobody has a passkey, so a call that needs one cannot be approved.
    </Step>
  );
}
