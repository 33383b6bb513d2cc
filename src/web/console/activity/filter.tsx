// Activity's filters: how the address spells them, and their controls.
import type { VNode } from "preact";
import type { ActivityFilter, CallState } from "../../../service/activity/views.js";
import { serviceTime } from "../../api.js";
import { CALL_STATES } from "../../ui/call-state.js";
import { Field, Input } from "../frame/actions.js";
import { ChoiceFilter, type FilterProps, Filters, TextFilter } from "../frame/filters.js";
import { go, href, type Query } from "../frame/router.js";

const HOUR_MS = 3_600_000;
const PERIODS = [
  { id: "1h", label: "Last hour", hours: 1 },
  { id: "24h", label: "Last 24 hours", hours: 24 },
  { id: "7d", label: "Last 7 days", hours: 7 * 24 },
  { id: "30d", label: "Last 30 days", hours: 30 * 24 },
];
const BETWEEN = "between";

/** The same search with these fields changed, from its newest call. */
export const narrowed = (query: Query, fields: Query): string =>
  href("activity", undefined, { ...query, ...fields, before: undefined });

export const between = (from: number, to: number): Query => ({
  time: BETWEEN,
  from: new Date(from).toISOString(),
  to: new Date(to).toISOString(),
});

export const threadLink = ({ agent, thread }: { agent: string; thread: string }): string =>
  href("activity", "thread", { agent, thread });

function unreadable(name: string, value: string): Error {
  return new Error(`The address has ${name}=${value}, which is not a filter that this page knows.`);
}

function momentOf(query: Query, name: "from" | "to"): number | undefined {
  const text = query[name];
  if (!text) return undefined;
  if (Number.isNaN(Date.parse(text))) throw unreadable(name, text);
  return Date.parse(text);
}

/** Throws on a value that it cannot read, since a wider search would pass for the one that was asked. */
export function filterOf(query: Query): ActivityFilter {
  const { time, outcome } = query;
  const period = PERIODS.find(({ id }) => id === time);
  if (time && time !== BETWEEN && !period) throw unreadable("time", time);
  if (outcome && !Object.hasOwn(CALL_STATES, outcome)) throw unreadable("outcome", outcome);
  return {
    from: period ? Math.floor(serviceTime() - period.hours * HOUR_MS) : momentOf(query, "from"),
    to: period ? undefined : momentOf(query, "to"),
    agent: query.agent || undefined,
    user: query.user || undefined,
    tool: query.tool || undefined,
    approver: query.approver || undefined,
    state: (outcome || undefined) as CallState | undefined,
  };
}

function MomentFilter({ label, name, query, change }: FilterProps & { label: string; name: string }): VNode {
  const moment = new Date(query[name] ?? "");
  const local = new Date(moment.getTime() - moment.getTimezoneOffset() * 60_000);
  return (
    <Field label={label}>
      <Input
        type="datetime-local"
        value={local.toJSON()?.slice(0, 16) ?? ""}
        onChange={(event) => change({ [name]: new Date(event.currentTarget.value).toJSON() ?? undefined })}
      />
    </Field>
  );
}

export function ActivityFilters({ query }: { query: Query }): VNode {
  const change = (fields: Query): void => go(narrowed(query, fields), { replace: true });
  const filter = { query, change };
  const time = query.time || (query.from || query.to ? BETWEEN : "");
  return (
    <Filters>
      <ChoiceFilter
        name="time"
        label="Time"
        query={{ time }}
        change={(fields) => change({ ...fields, from: undefined, to: undefined })}
        options={[
          ["", "All time"],
          ...PERIODS.map(({ id, label }) => [id, label] as const),
          [BETWEEN, "Between…"],
        ]}
      />
      {time === BETWEEN && <MomentFilter {...filter} name="from" label="From" />}
      {time === BETWEEN && <MomentFilter {...filter} name="to" label="Until" />}
      <TextFilter {...filter} name="agent" label="Agent" />
      <TextFilter {...filter} name="user" label="User" />
      <TextFilter {...filter} name="tool" label="Tool" />
      <ChoiceFilter
        {...filter}
        name="outcome"
        label="Outcome"
        options={[
          ["", "Any"],
          ...Object.entries(CALL_STATES).map(([state, { label }]) => [state, label] as const),
        ]}
      />
      <TextFilter {...filter} name="approver" label="Approver" />
    </Filters>
  );
}
