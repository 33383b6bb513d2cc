import type { VNode } from "preact";
import type { GrantView } from "../../../service/approvals/views.js";
import { Badge, Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Action } from "../frame/actions.js";
import { Loaded, useList } from "../frame/data.js";
import { Intro, Row, Rows } from "../frame/lists.js";
import type { ViewProps } from "../frame/view.js";
import { post } from "../service.js";

const ENDINGS: Record<Exclude<GrantView["status"], "active">, string> = {
  spent: "All of its calls are used.",
  expired: "Its time ran out.",
  revoked: "It was revoked.",
  void: "Someone who signed it has lost their passkey or their right to sign.",
};

function Grant({ grant, administers }: { grant: GrantView; administers: boolean }): VNode {
  const { id, status, document, used, signedBy } = grant;
  const { tool, agent, thread, folder, calls, expiresAt } = document;
  return (
    <Row
      title={tool}
      mark={<Badge tone={status === "active" ? "good" : "neutral"}>{status}</Badge>}
      facts={
        <>
          <div>
            <Text value={agent} /> in <Text value={thread} />, signed by <Text value={signedBy.join(", ")} />
          </div>
          {folder !== undefined && (
            <code class="preview">
              <Text value={folder} />
            </code>
          )}
          {used} of {calls} calls ·{" "}
          {status === "active" ? (
            <>
              until <Time at={expiresAt} />
            </>
          ) : (
            ENDINGS[status]
          )}
        </>
      }
      controls={
        administers &&
        status === "active" && (
          <Action
            confirm="Revoke this grant? The next call asks a person again."
            act={() => post("grants/revoke", { id })}
          >
            Revoke
          </Action>
        )
      }
    />
  );
}

export function GrantsView({ member }: ViewProps): VNode {
  const live = useList<GrantView>("grants");
  return (
    <>
      <Intro>A grant is one signature for several calls, within bounds.</Intro>
      <Loaded live={live}>
        {(grants) => (
          <Rows empty="Nobody has signed a grant.">
            {grants.map((grant) => (
              <Grant key={grant.id} grant={grant} administers={member.role === "administrator"} />
            ))}
          </Rows>
        )}
      </Loaded>
    </>
  );
}
