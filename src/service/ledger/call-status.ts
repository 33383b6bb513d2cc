import { overRows } from "../../store/rows.js";
import { type SqlTask, together } from "../../store/sql.js";
import { requestForCall, type StoredRequest } from "../approvals/request-rows.js";
import type { CallStatus, Claim } from "../shapes.js";
import { findClaim } from "./ledger.js";

export interface Wanted {
  agent: string;
  key: string;
  /** The scope of the grants that could cover the call. */
  scope: string;
  /** The key of the thread's mark. */
  thread: string;
  /** The scope of what it has seen. */
  seen: string;
}

export interface History {
  request?: StoredRequest;
  claim?: Claim;
}

export type Recorded = Omit<CallStatus, "nonce" | "expiresAt"> & History;

const KNOWN = `(select count(*) from claims where call_key = wanted.call_key)
  + (select count(*) from requests where call_key = wanted.call_key)`;

const selectKnown = overRows<{ call_key: string }>(
  `with wanted (call_key) as (values ...) select call_key from wanted where ${KNOWN} > 0`,
);

const selectSummaries = overRows<{
  call_key: string;
  effects: number | null;
  known: number;
  grants: number;
  seen_at: number | null;
  overruns: number;
  mark: string | null;
}>(
  `with wanted (call_key, agent, scope, thread_key, seen_scope, at) as (values ...) select call_key,
    (select sum(count) from effects where agent = wanted.agent) as effects,
    (select mark from marks where thread_key = wanted.thread_key) as mark,
    (select version from seen_scopes where scope = wanted.seen_scope) as seen_at,
    (select count(*) from grants where scope = wanted.scope and expires_at > cast(wanted.at as bigint)
      and revoked_at is null and used < calls) as grants,
    (select count(*) from overruns where thread_key = wanted.thread_key
      and lease_end > cast(wanted.at as bigint)) as overruns,
    ${KNOWN} as known from wanted`,
);

function* historyOf(key: string): SqlTask<[string, History]> {
  const [request, claim] = yield* together([requestForCall(key), findClaim(key)]);
  return [key, { request, claim }];
}

function* historiesByKey(known: readonly { call_key: string }[]): SqlTask<Map<string, History>> {
  return new Map(known.length === 0 ? [] : yield* together(known.map((row) => historyOf(row.call_key))));
}

/** The calls that were asked about or claimed before, by key. */
export function* historiesOf(keys: readonly string[]): SqlTask<Map<string, History>> {
  return yield* historiesByKey(yield* selectKnown(keys.map((key) => [key])));
}

/** What the store holds on each call. Nearly all are new, and one statement answers for all of those. */
export function* statusesOf(calls: readonly Wanted[]): SqlTask<Recorded[]> {
  const now = Date.now();
  const rows = yield* selectSummaries(
    calls.map(({ key, agent, scope, thread, seen }) => [key, agent, scope, thread, seen, now]),
  );
  const summaries = new Map(rows.map((row) => [row.call_key, row]));
  const histories = yield* historiesByKey(rows.filter(({ known }) => known > 0));
  const statuses: Recorded[] = [];
  for (const { key } of calls) {
    const summary = summaries.get(key);
    const effects = summary?.effects ?? 0;
    const mark = summary?.mark ? JSON.parse(summary.mark) : undefined;
    const hasOverrun = Boolean(summary?.overruns) || undefined;
    const seenAt = summary?.seen_at ?? undefined;
    if (summary?.known === 0)
      statuses.push({ effects, mark, hasOverrun, seenAt, hasGrant: summary.grants > 0 });
    else statuses.push({ effects, mark, hasOverrun, seenAt, ...histories.get(key) });
  }
  return statuses;
}
