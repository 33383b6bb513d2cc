// Pages and counts of calls, from the index.
import { setImmediate as breathe } from "node:timers/promises";
import { CallsealError } from "../../errors.js";
import { all, type Database, first, type SqlTask, type Value } from "../../store/sql.js";
import { fold } from "./life.js";
import { rowFor } from "./request-life.js";
import { keyOf, loadCalls, ruleOf, STATES } from "./rows.js";
import type { ActivityFilter, ActivityPage, ActivitySummary, CallCounts } from "./views.js";

const PAGE_CALLS = 50;
const MOST_ASKING = 10;
const MAX_BUCKETS = 60;
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const BUCKETS_MS = [
  MINUTE,
  5 * MINUTE,
  15 * MINUTE,
  HOUR,
  3 * HOUR,
  6 * HOUR,
  12 * HOUR,
  DAY,
  7 * DAY,
  30 * DAY,
];

/** Its text is always this file's own. Only the values come from the reader. */
type Condition = [sql: string, ...values: Value[]];

function conditionsOf({ from, to, agent, thread, user, tool, state, approver }: ActivityFilter): Condition[] {
  const conditions: Condition[] = [["at >= ? and at < ?", from ?? 0, to ?? Number.MAX_SAFE_INTEGER]];
  // With a thread, the sum keeps the database from choosing the tool's index.
  const names = { agent, thread, user_id: user, [thread === undefined ? "tool" : "tool + 0"]: tool };
  for (const [column, name] of Object.entries(names))
    if (name !== undefined) conditions.push([`${column} = ?`, keyOf(name)]);
  if (state !== undefined) conditions.push(["state = ?", STATES[state]]);
  if (approver !== undefined) conditions.push(["approvers like ?", `% ${keyOf(approver)} %`]);
  return conditions;
}

function select<Row>(columns: string, conditions: Condition[], rest = ""): SqlTask<Row[]> {
  const text = `select ${columns} from activity where ${conditions.map(([sql]) => sql).join(" and ")} ${rest}`;
  return all<Row>(text.split("?"), ...conditions.flatMap(([, ...values]) => values));
}

export function* pageOf(filter: ActivityFilter & { before?: string }): SqlTask<Omit<ActivityPage, "behind">> {
  const conditions = conditionsOf(filter);
  if (filter.before !== undefined) {
    const [, at, id] = /^(\d{1,15})\.([\w-]{43})$/.exec(filter.before) ?? [];
    if (!id) throw new CallsealError("invalid_request", '"before" must be the "next" of an earlier page.');
    conditions.push(["(at, id) < (?, ?)", Number(at), id]);
  }
  const rows = yield* select<{ id: string; at: number }>(
    "id, at",
    conditions,
    `order by at desc, id desc limit ${PAGE_CALLS + 1}`,
  );
  const ids = rows.slice(0, PAGE_CALLS).map(({ id }) => id);
  const [noted, now] = [yield* loadCalls(ids), Date.now()];
  const calls = [];
  for (const call of ids.flatMap((id) => noted.get(id) ?? []))
    calls.push(fold(call, now, yield* rowFor(call)).life);
  const last = rows.length > PAGE_CALLS ? rows[PAGE_CALLS - 1] : undefined;
  return { calls, ...(last && { next: `${last.at}.${last.id}` }) };
}

const COUNTS = `count(*) as calls, count(rule) as prompts,
  count(*) filter (where state in (${STATES.refused}, ${STATES.rejected})) as refusals`;

function* countsOf(filter: ActivityFilter): SqlTask<CallCounts> {
  return { ...((yield* select<CallCounts>(COUNTS, conditionsOf(filter)))[0] as CallCounts) };
}

/** With no start, the span begins at the thread's first call, or else at the log's. */
function* spanOf({ from, to, thread }: ActivityFilter): SqlTask<{ from: number; to: number }> {
  const [oldest] = yield* select<{ at: number }>("at", conditionsOf({ thread }), "order by at limit 1");
  // Another writer's clock may be ahead of this one.
  const newest = yield* first<{ at: number | null }>`select max(at) as at from activity`;
  const end = to ?? Math.max(Date.now(), newest?.at ?? 0) + 1;
  return { from: from ?? Math.min(oldest?.at ?? end, end - 1), to: end };
}

function* askingMost(filter: ActivityFilter): SqlTask<Pick<ActivitySummary, "rules"> & { tools: string[] }> {
  const rows = yield* select<{ id: string; tool: number; prompts: number }>(
    "min(id) as id, min(tool) as tool, count(*) as prompts",
    [...conditionsOf(filter), ["rule is not null"]],
    "group by rule order by prompts desc, rule",
  );
  const byTool = new Map<number, { id: string; prompts: number }>();
  for (const { id, tool, prompts } of rows)
    byTool.set(tool, { id, prompts: prompts + (byTool.get(tool)?.prompts ?? 0) });
  const rules = rows.slice(0, MOST_ASKING);
  const tools = [...byTool.values()].sort((a, b) => b.prompts - a.prompts).slice(0, MOST_ASKING);
  // The index has numbers for names, so each name is read from one of its calls.
  const samples = yield* loadCalls([...rules, ...tools].map(({ id }) => id));
  return {
    tools: tools.flatMap(({ id }) => samples.get(id)?.tool ?? []),
    rules: rules.flatMap(({ id, prompts }) => {
      const call = samples.get(id);
      return call ? { tool: call.tool, why: ruleOf(call) ?? "", prompts } : [];
    }),
  };
}

export async function summaryOf(
  database: Database,
  filter: ActivityFilter,
): Promise<Omit<ActivitySummary, "behind">> {
  // SQLite holds the event loop while it reads, so tool calls get their turn between the statements.
  const read = <Result>(task: SqlTask<Result>): Promise<Result> => breathe().then(() => database.read(task));
  const span = await read(spanOf(filter));
  const needed = (span.to - span.from) / MAX_BUCKETS;
  const bucketMs = BUCKETS_MS.find((ms) => ms >= needed) ?? Math.ceil(needed / DAY) * DAY;
  const [buckets, total] = [[] as ActivitySummary["buckets"], { calls: 0, prompts: 0, refusals: 0 }];
  for (let at = span.from - (span.from % bucketMs); at < span.to; at += bucketMs) {
    const counts = await read(
      countsOf({ ...filter, from: Math.max(at, span.from), to: Math.min(at + bucketMs, span.to) }),
    );
    buckets.push({ at, ...counts });
    for (const key of ["calls", "prompts", "refusals"] as const) total[key] += counts[key];
  }
  const asking =
    total.prompts > 0 ? await read(askingMost({ ...filter, ...span })) : { tools: [], rules: [] };
  const tools: ActivitySummary["tools"] = [];
  for (const tool of asking.tools)
    tools.push({ tool, ...(await read(countsOf({ ...filter, ...span, tool }))) });
  return { total, bucketMs, buckets, tools, rules: asking.rules };
}
