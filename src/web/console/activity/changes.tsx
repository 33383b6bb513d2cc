// What the log holds beside calls: who changed people, keys, agents, policies and delegations.
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { AuditPage } from "../../../service/http/console/shared.js";
import type { JsonObject } from "../../../verify/canonical.js";
import { api } from "../../api.js";
import { Time } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Arguments } from "../../values/arguments.js";
import { Loaded, useData } from "../frame/data.js";
import { ChoiceFilter, Filters, TextFilter } from "../frame/filters.js";
import { Rows } from "../frame/lists.js";
import { go, href, type Query } from "../frame/router.js";
import type { ViewProps } from "../frame/view.js";
import { OpeningRow } from "./call-row.js";

const ENOUGH_ROWS = 20;

/** An action that is not here is shown by its name in the log. */
const ACTIONS: Record<string, string> = {
  "agent.register": "Registered the agent",
  "agent.rekey": "Changed the key of the agent",
  "api_key.create": "Created the API key",
  "api_key.revoke": "Revoked the API key",
  "console.sign": "Signed with a passkey for",
  "delegation.grant": "Signed the delegation",
  "delegation.revoke": "Revoked the delegation",
  "grant.revoke": "Revoked the grant",
  "grant.sign": "Signed the grant",
  "group.add": "Added to a group:",
  "group.remove": "Removed from a group:",
  "invitation.cancel": "Cancelled the invitation of",
  "passkey.remove": "Removed a passkey of",
  "passkey.replace": "Replaced the passkey of",
  "person.invite": "Invited",
  "person.remove": "Removed",
  "person.role": "Changed the role of",
  "policy.create": "Added the policy",
  "service.rekey": "Changed the key of the",
  "user.register": "Registered the user",
};

function ChangeRow({ entry }: { entry: AuditPage["records"][number]["entry"] }): VNode {
  const { kind, at, action, subject, by, passkey } = entry;
  const [words, name] =
    kind === "enrolled"
      ? ["Enrolled a passkey for", (passkey as JsonObject | undefined)?.person]
      : [ACTIONS[String(action)] ?? action, subject];
  return (
    <OpeningRow
      details={() => (
        <div class="call-details">
          <div class="arguments">
            <Arguments args={entry} />
          </div>
        </div>
      )}
    >
      <span class="change-what">
        <Text value={String(words)} />{" "}
        <strong>
          <Text value={String(name)} />
        </strong>
        {by !== undefined && (
          <span class="muted">
            {" "}
            · by <Text value={String(by)} />
          </span>
        )}
      </span>
      <Time at={at} />
    </OpeningRow>
  );
}

export function Changes({ query }: ViewProps): VNode {
  const address = href("activity", "changes", query);
  const wanted = useRef<string>(undefined);
  wanted.current = address;
  useEffect(
    () => () => {
      wanted.current = undefined;
    },
    [],
  );

  /** The service searches a stretch of the log at a time. */
  async function search(): Promise<AuditPage> {
    const asked = { kind: query.kind || "administered", text: query.search || query.kind || "administered" };
    const found: AuditPage = { records: [], next: query.before ? JSON.parse(query.before) : undefined };
    do {
      const { records, next } = await api<AuditPage>("console/audit/search", {
        ...asked,
        before: found.next,
      });
      found.records.push(...records);
      found.next = next;
    } while (found.next && found.records.length < ENOUGH_ROWS && wanted.current === address);
    return found;
  }
  const live = useData(address, search, 0);
  const changed = (fields: Query): string =>
    href("activity", "changes", { ...query, before: undefined, ...fields });
  const filter = { query, change: (fields: Query) => go(changed(fields), { replace: true }) };
  return (
    <>
      <div class="pager">
        <a href={href("activity")}>← Calls</a>
      </div>
      <Filters>
        <TextFilter {...filter} name="search" label="Search" placeholder="A name or an id" />
        <ChoiceFilter
          {...filter}
          name="kind"
          label="Show"
          options={[
            ["", "Changes"],
            ["enrolled", "Enrolments"],
          ]}
        />
      </Filters>
      <Loaded live={live}>
        {({ records, next }) => (
          <>
            <p class="muted">
              As of <Time at={live.at ?? 0} />.
            </p>
            <Rows label="Changes" empty="No change matches.">
              {records.map(({ writer, seq, entry }) => (
                <ChangeRow key={`${writer} ${seq}`} entry={entry} />
              ))}
            </Rows>
            <div class="pager">
              {query.before ? <a href={changed({})}>← Newest changes</a> : <span />}
              {next && <a href={changed({ before: JSON.stringify(next) })}>Older changes →</a>}
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
