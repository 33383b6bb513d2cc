import type { VNode } from "preact";
import type { AgentRow } from "../../../service/team/rows.js";
import { useList } from "../frame/data.js";
import { href } from "../frame/router.js";

/** What to do next, until some agent can work. */
export function FirstStep(): VNode | null {
  const { value: agents, error } = useList<AgentRow>("agents");
  if (!agents || error || agents.some(({ delegatedUntil }) => delegatedUntil)) return null;
  const [title, advice, view, label] =
    agents.length === 0
      ? [
          "Connect your first agent",
          "It takes one form and your passkey, and ends with the variables to copy.",
          "connect",
          "Get started",
        ]
      : [
          "No agent has a delegation in force",
          "Every call is refused until administrators sign one.",
          "delegations",
          "See the delegations",
        ];
  return (
    <section class="card first-step" aria-label="First step">
      <div>
        <strong>{title}</strong>
        <p class="muted">{advice}</p>
      </div>
      <a class="button primary" href={href(view)}>
        {label}
      </a>
    </section>
  );
}
