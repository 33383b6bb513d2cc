// One request's life, straight from the log and the request's row, so that it never lags as an index may.
import { threadColumn } from "../../audit/chain.js";
import type { AuditEntry } from "../../audit/events.js";
import { all, first, type SqlTask } from "../../store/sql.js";
import { hasQuorum, peopleIn } from "../../verify/grant.js";
import type { Intent } from "../../verify/intent.js";
import { stillStanding } from "../approvals/grants.js";
import { requestById } from "../approvals/request-rows.js";
import { fold, latestRequest, type RequestRow } from "./life.js";
import { callsIn, entryIn, type NotedCall, namedCall, noteOf } from "./notes.js";
import type { CallLife } from "./views.js";

/** More than two writers' clocks differ by. */
const SKEW_MS = 3_600_000;
/** A change and its record take their times one after the other. */
const SAME_COMMIT_MS = 1000;

type Stored = { at: number; body: string };

const entriesIn = (records: Stored[]): AuditEntry[] => records.flatMap((record) => entryIn(record) ?? []);

/** The thread's records that may hold `text`. Each character that `like` could misread matches any. */
export function* entriesWith(thread: string, text: string, since = 0): SqlTask<AuditEntry[]> {
  const pattern = `%${JSON.stringify(text)
    .slice(0, 200)
    .replace(/[^ -~]+|[%\\]/g, "%")}%`;
  return entriesIn(
    yield* all<Stored>`select at, body from audit_log
      where thread = ${threadColumn(thread)} and at >= ${since} and body like ${pattern} order by at, writer, seq`,
  );
}

function* requestRow(id: string): SqlTask<RequestRow | undefined> {
  const row = yield* first<{
    status: RequestRow["status"];
    withdrawn: number | null;
    approvals: string;
    expires_at: number;
  }>`
    select status, withdrawn, approvals, expires_at from requests where id = ${id}`;
  if (!row) return undefined;
  const signedBy = peopleIn(JSON.parse(row.approvals));
  const signed = row.status === "approved" && signedBy.length > 0 ? yield* requestById(id) : undefined;
  const isVoid = signed !== undefined && !hasQuorum(yield* stillStanding(signed.approvals), signed.terms);
  return {
    id,
    isVoid,
    status: row.status,
    withdrawn: Boolean(row.withdrawn),
    signedBy,
    expiresAt: row.expires_at,
  };
}

export function* intentOfRequest(id: string): SqlTask<Omit<Intent, "args"> | undefined> {
  const row = yield* first<{ intent: string }>`select intent from requests where id = ${id}`;
  return row && JSON.parse(row.intent);
}

/** The row of the call's latest request, while it can still matter. */
export function* rowFor({ notes }: NotedCall): SqlTask<RequestRow | undefined> {
  const asked = notes.some(({ is }) => is === "claimed") ? undefined : latestRequest(notes);
  const row = asked && (yield* requestRow(asked.request));
  // Such a row is ahead of these notes, and the records that follow say more than it does.
  return row?.status === "used" || row?.status === "replaced" ? undefined : row;
}

/** The records of a grant's revocation and of a delegation may name no thread. Their rows say when to look. */
function* entriesOfNoThread(request: string): SqlTask<AuditEntry[]> {
  const times = yield* all<{ at: number }>`
    select revoked_at as at from grants where id = ${request} and revoked_at is not null
    union all select issued_at as at from delegations where request = ${request}`;
  const entries: AuditEntry[] = [];
  for (const { at } of times) {
    const records = yield* all<Stored>`select at, body from audit_log
      where at >= ${at} and at <= ${at + SAME_COMMIT_MS} and thread is null and body like ${`%${request}%`}`;
    entries.push(...entriesIn(records));
  }
  return entries;
}

function leadsOnlyTo(link: string, entry: AuditEntry): boolean {
  const noted = noteOf(entry, "");
  return !noted?.call && noted?.link === link;
}

/** The life of the call that the request is for. After an edit, its `request` is the one that took this one's place. */
export function* lifeOfRequest(id: string): SqlTask<CallLife | undefined> {
  // Read first: on PostgreSQL each statement sees a later moment, and the log must not be older than the row.
  const row = yield* requestRow(id);
  const intent = yield* intentOfRequest(id);
  if (!row || !intent) return undefined;
  const named = namedCall(intent);
  const entries = (yield* entriesWith(intent.thread, intent.task)).filter(
    (entry) => noteOf(entry, "")?.call?.id === named.id,
  );
  for (const entry of [...entries]) {
    if (entry.kind !== "requested" && entry.kind !== "authorized") continue;
    const link = entry.kind === "requested" ? entry.request : entry.receipt.challenge;
    const linked = yield* entriesWith(intent.thread, link, entry.at - SKEW_MS);
    entries.push(...linked.filter((each) => leadsOnlyTo(link, each)));
    if (entry.kind === "requested") entries.push(...(yield* entriesOfNoThread(link)));
  }
  const call = callsIn(entries).get(named.id) ?? named;
  if (!latestRequest(call.notes)) {
    // Retention has cut its records.
    const { expiresAt } = row;
    call.notes.push({ is: "asked", at: Math.min(expiresAt, Date.now()), request: id, why: "", expiresAt });
  }
  const isLatest = latestRequest(call.notes)?.request === id;
  return fold(call, Date.now(), isLatest ? row : yield* rowFor(call)).life;
}
