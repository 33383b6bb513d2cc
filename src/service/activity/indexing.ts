// Brings the index up to date from each writer's chain. No tool call does this work, or waits long for it.
import { all, type Database, first, run, type SqlTask, together } from "../../store/sql.js";
import { SERVICE_AGENT } from "../team/agents.js";
import { addCall, entryIn, type NotedCall, namedCall, noteOf } from "./notes.js";
import { entriesWith, intentOfRequest } from "./request-life.js";
import { loadCalls, saveCalls } from "./rows.js";

/** Small, because on SQLite every other write waits for a step. */
const RECORDS_A_STEP = 256;

/** Only retention also changes the index, and it runs alone. */
const INDEX_WRITE = { durable: false, keys: ["activity"] };

export interface Lag {
  writer: string;
  /** The last of its records that the index reflects. */
  seq: number;
  behind: number;
}

/** The writer with the newest record comes first, so that an index that is far behind soon shows what is recent. */
export function lags(): SqlTask<Lag[]> {
  return all<Lag>`select h.writer, coalesce(c.seq, 0) as seq,
      h.seq - case when cut.seq > coalesce(c.seq, 0) then cut.seq else coalesce(c.seq, 0) end as behind
    from audit_heads h left join activity_cursors c on c.writer = h.writer left join audit_cuts cut on cut.writer = h.writer
    where h.seq > coalesce(c.seq, 0) and h.seq > coalesce(cut.seq, 0)
    order by coalesce((select at from audit_records where writer = h.writer and seq = h.seq), 0) desc`;
}

/** The record that names the call may be another writer's, and not yet in the index. So this looks in the store. */
function* callBehind(link: string, thread: string | undefined): SqlTask<NotedCall | undefined> {
  const intent = yield* intentOfRequest(link);
  if (intent) return namedCall(intent);
  const entries = thread === undefined ? [] : yield* entriesWith(thread, link);
  return entries.map((entry) => noteOf(entry, "")).find((noted) => noted?.call && noted.link === link)?.call;
}

/** What the writer's next records say, and the place of the last of them. */
function* readNews({ writer, seq }: Lag): SqlTask<{ news: NotedCall[]; last: number }> {
  // The head is read first, so that a record that is missing below it is passed over and not awaited for ever.
  const head = yield* first<{ seq: number }>`select seq from audit_heads where writer = ${writer}`;
  // With a `limit` in place of the upper bound, PostgreSQL may sort the whole backlog at each step.
  const records = yield* all<{ seq: number; at: number; body: string }>`
    select seq, at, body from audit_log where writer = ${writer} and seq > ${seq}
      and seq < (select min(seq) from audit_records where writer = ${writer} and seq > ${seq}) + ${RECORDS_A_STEP}
    order by seq`;
  const [news, links] = [[] as NotedCall[], new Map<string, NotedCall | undefined>()];
  for (const record of records) {
    const entry = entryIn(record);
    const noted = entry && noteOf(entry, `${writer} ${record.seq}`);
    if (!noted) continue;
    if (noted.call) {
      news.push(noted.call);
      if (noted.link) links.set(noted.link, noted.call);
      continue;
    }
    if (!links.has(noted.link)) links.set(noted.link, yield* callBehind(noted.link, entry.thread));
    const call = links.get(noted.link);
    if (call) news.push({ ...call, notes: [noted.note] });
  }
  // A delegation is signed as a request is, but it is no agent's call.
  return {
    news: news.filter(({ agent }) => agent !== SERVICE_AGENT),
    last: records.at(-1)?.seq ?? head?.seq ?? seq,
  };
}

function* saveNews({ writer, seq }: Lag, news: NotedCall[], last: number): SqlTask<number> {
  const [cursor, isCut] = yield* together([
    first<{ seq: number }>`select seq from activity_cursors where writer = ${writer}`,
    first`select 1 from audit_cuts where writer = ${writer} and seq >= ${last}`,
  ]);
  // Another process has taken this step.
  if (cursor && cursor.seq !== seq) return cursor.seq;
  // Retention may have cut these records since they were read, and what it removes must not come back.
  if (isCut) news.length = 0;
  const calls = yield* loadCalls([...new Set(news.map(({ id }) => id))]);
  for (const call of news) addCall(calls, call);
  yield* saveCalls(calls.values(), Date.now());
  yield* run`insert into activity_cursors (writer, seq) values (${writer}, ${last})
    on conflict (writer) do update set seq = excluded.seq`;
  return last;
}

/** Takes in some of a writer's records, and gives what is left. It goes round the journal, whose calls it must not fail. */
export async function indexSome(database: Database, lag: Lag): Promise<Lag> {
  const { news, last } = await database.read(readNews(lag));
  const seq = await database.write(saveNews(lag, news, last), INDEX_WRITE);
  return { ...lag, seq, behind: lag.behind - Math.max(1, seq - lag.seq) };
}

function lapsed(now: number): SqlTask<{ id: string }[]> {
  return all`select id from activity where until <= ${now} limit ${RECORDS_A_STEP}`;
}

/** Folds again some calls that time alone has changed, such as a request that expired. False when there is none. */
export async function refoldLapsed(database: Database): Promise<boolean> {
  const now = Date.now();
  if ((await database.read(lapsed(now))).length === 0) return false;
  function* refold(): SqlTask<boolean> {
    const calls = yield* loadCalls((yield* lapsed(now)).map(({ id }) => id));
    yield* saveCalls(calls.values(), now);
    return calls.size > 0;
  }
  return database.write(refold(), INDEX_WRITE);
}
