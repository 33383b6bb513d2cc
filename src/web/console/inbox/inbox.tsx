// The requests that await the member, and one of them opened.
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { InboxPage, InboxRow } from "../../../service/http/console/shared.js";
import { printable } from "../../../visible.js";
import { api } from "../../api.js";
import { PATIENCE_MS } from "../../request/answer.js";
import { LiveRequest } from "../../request/live-request.js";
import { Countdown } from "../../ui/countdown.js";
import { Badge, counted } from "../../ui/parts.js";
import { Text } from "../../ui/text.js";
import { Action } from "../frame/actions.js";
import { Loaded, refreshAll, useData } from "../frame/data.js";
import { ChoiceFilter, Filters, TextFilter } from "../frame/filters.js";
import { Rows } from "../frame/lists.js";
import { go, href, type Query } from "../frame/router.js";
import type { ViewProps } from "../frame/view.js";
import { RejectForm, type Rejection, Rejections } from "./reject-several.js";

const FILTERS = ["search", "agent", "tool", "user", "signable"];
const COUNT_POLL_MS = 3000;

function loadInbox(query: Query): Promise<InboxPage> {
  const given = [...FILTERS, "after"].flatMap((name) => (query[name] ? [[name, query[name]]] : []));
  return api(`console/inbox?${new URLSearchParams(given)}`, undefined, PATIENCE_MS);
}

export function InboxCount(): VNode | null {
  const { value, error } = useData("count", () => loadInbox({}), COUNT_POLL_MS);
  if (!value?.waiting || error) return null;
  // The link keeps its name, and the view says the same in words.
  return (
    <span class="inbox-count" aria-hidden="true">
      {value.waiting.toLocaleString("en")}
    </span>
  );
}

/** One request at a time, so that a new arrival cannot move under a finger that is about to approve. */
function Opened({ id, query }: { id: string; query: Query }): VNode {
  useLayoutEffect(() => scrollTo(0, 0), [id]);
  async function openNext(): Promise<void> {
    const next =
      (await loadInbox({ ...query, after: id })).rows[0] ??
      (await loadInbox({ ...query, after: undefined })).rows.find((row) => row.id !== id);
    go(href("inbox", next?.id, query), { replace: true });
  }
  return (
    <>
      <div class="pager">
        <a href={href("inbox", undefined, query)}>← All requests</a>
        <Action act={openNext}>Next request →</Action>
      </div>
      <LiveRequest id={id} onChange={() => void refreshAll()} />
    </>
  );
}

interface RequestRowProps {
  row: InboxRow;
  link: string;
  selected: boolean;
  select(selected: boolean): void;
  onOpen(): void;
}

function RequestRow({ row, link, selected, select, onOpen }: RequestRowProps): VNode {
  const { id, tool, agent, user, thread, summary, preview, expiresAt, signed, quorum, needs } = row;
  return (
    <li class="row inbox-row">
      <input
        type="checkbox"
        aria-label={`Select ${printable(summary ?? `${tool} ${preview}`, 200)}`}
        checked={selected}
        onChange={(event) => select(event.currentTarget.checked)}
      />
      <div class="about">
        <div class="row-title">
          <strong>
            <Text value={summary ?? tool} grouped={summary !== undefined} />
          </strong>
          {quorum !== 1 && <Badge tone="caution">{quorum ? `${signed} of ${quorum}` : signed} signed</Badge>}
          {row.signedByYou && <Badge tone="good">You signed</Badge>}
        </div>
        <code class="one-line">
          <Text value={summary ? `${tool} ${preview}` : preview} />
        </code>
        <div class="muted dotted">
          {user !== undefined && (
            <span>
              for <Text value={user} />
            </span>
          )}
          <span>
            thread <Text value={thread} />
          </span>
          <span>
            agent <Text value={agent} />
          </span>
          {needs && (
            <span>
              needs <Text value={needs} />
            </span>
          )}
          <span>
            expires <Countdown key={expiresAt} until={expiresAt} />
          </span>
        </div>
      </div>
      <a id={`review-${id}`} class="button small primary" href={link} onClick={onOpen}>
        Review
      </a>
    </li>
  );
}

function InboxFilters({ query, page }: { query: Query; page?: InboxPage }): VNode {
  // The choices stay while the next page loads.
  const names = useRef<Pick<InboxPage, "agents" | "tools">>({ agents: [], tools: [] });
  if (page) names.current = page;
  const choices = (found: string[]): [string, string][] => [
    ["", "Any"],
    ...found.map((name): [string, string] => [name, printable(name)]),
  ];
  const change = (fields: Query): void =>
    go(href("inbox", undefined, { ...query, ...fields, after: undefined }), { replace: true });
  const filter = { query, change };
  return (
    <Filters>
      <TextFilter {...filter} name="search" label="Search" placeholder="Any word" />
      <ChoiceFilter {...filter} name="agent" label="Agent" options={choices(names.current.agents)} />
      <ChoiceFilter {...filter} name="tool" label="Tool" options={choices(names.current.tools)} />
      <TextFilter {...filter} name="user" label="User" />
      <ChoiceFilter
        {...filter}
        name="signable"
        label="Show"
        options={[
          ["", "All"],
          ["yes", "Mine to sign"],
        ]}
      />
    </Filters>
  );
}

function Pager({ page, query }: { page: InboxPage; query: Query }): VNode | null {
  const { rows, found, skipped, previous } = page;
  const end = skipped + rows.length;
  if (rows.length === found) return null;
  const at = (after?: string): string => href("inbox", undefined, { ...query, after });
  return (
    <div class="pager">
      {skipped > 0 && <a href={at(previous)}>← Previous page</a>}
      {rows.length > 0 && (
        <span class="muted">
          {(skipped + 1).toLocaleString("en")} to {end.toLocaleString("en")}
        </span>
      )}
      {end < found && (
        <a href={at(rows.at(-1)?.id)} onClick={() => scrollTo(0, 0)}>
          Next page →
        </a>
      )}
    </div>
  );
}

function whyEmpty({ waiting, found }: InboxPage): string {
  if (found > 0) return "Nothing is left on this page.";
  return waiting > 0 ? "No request matches." : "Nothing is waiting. New requests appear here by themselves.";
}

export function InboxView({ member, subject, query }: ViewProps): VNode {
  const list = href("inbox", undefined, query);
  const live = useData(list, () => loadInbox(query));
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const [rejections, setRejections] = useState<Rejection[]>([]);
  const left = useRef<{ id: string; scroll: number }>(undefined);
  useLayoutEffect(() => setTicked(new Set()), [list]);
  useLayoutEffect(() => {
    if (subject || !left.current) return;
    scrollTo(0, left.current.scroll);
    document.getElementById(`review-${left.current.id}`)?.focus({ preventScroll: true });
    left.current = undefined;
  }, [subject]);
  if (subject) return <Opened id={subject} query={query} />;

  const rows = live.value?.rows ?? [];
  // Only what is on screen can be rejected.
  const selected = rows.filter(({ id }) => ticked.has(id));
  function select(some: InboxRow[], isSelected: boolean): void {
    const ids = some.map(({ id }) => id);
    setTicked(
      (before) => new Set(isSelected ? [...before, ...ids] : [...before].filter((id) => !ids.includes(id))),
    );
  }
  return (
    <>
      <InboxFilters query={query} page={live.value} />
      <Rejections rejections={rejections} dismiss={() => setRejections([])} />
      <Loaded live={live}>
        {(page) => (
          <>
            <div class="pager">
              <p role="status">
                <strong>{counted(page.waiting, "request")} waiting</strong>
                {page.found < page.waiting && `, ${page.found.toLocaleString("en")} matching`}
              </p>
              {FILTERS.some((name) => query[name]) && <a href={href("inbox")}>Clear filters</a>}
              {rows.length > 1 && (
                <label class="select-all">
                  <input
                    type="checkbox"
                    checked={selected.length === rows.length}
                    onChange={(event) => select(rows, event.currentTarget.checked)}
                  />
                  Select these {rows.length}
                </label>
              )}
            </div>
            <Rows label="Requests" empty={whyEmpty(page)}>
              {rows.map((row) => (
                <RequestRow
                  key={row.id}
                  row={row}
                  link={href("inbox", row.id, query)}
                  selected={ticked.has(row.id)}
                  select={(isSelected) => select([row], isSelected)}
                  onOpen={() => {
                    left.current = { id: row.id, scroll: scrollY };
                  }}
                />
              ))}
            </Rows>
            <Pager page={page} query={query} />
          </>
        )}
      </Loaded>
      {selected.length > 0 && (
        <RejectForm
          rows={selected}
          member={member}
          report={setRejections}
          onEnd={() => select(selected, false)}
        />
      )}
    </>
  );
}
