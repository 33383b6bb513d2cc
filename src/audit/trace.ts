// A thread's signed trace. The thread index is not used: only a walk of every chain shows that none was hidden.
import { CallsealError } from "../errors.js";
import type { Signer } from "../store/key-file.js";
import type { Database } from "../store/sql.js";
import {
  eventHash,
  SCHEMA_VERSION,
  TRACE_VERSION,
  type Trace,
  tracePayload,
} from "../verify/trace-format.js";
import type { AuditEntry } from "./events.js";
import { agentOf, grantRevokedIn, threadOf } from "./grant-records.js";
import type { Journal } from "./journal.js";
import type { Link } from "./links.js";
import { shortcutsFor } from "./page-summaries.js";
import { Passes } from "./passes.js";
import { callOf, eventAt, eventsOf, UNNAMED } from "./trace-events.js";
import { walkLog } from "./walk-log.js";

const MAX_TRACE_CHARACTERS = 128 * 2 ** 20;

interface Store {
  database: Database;
  journal: Journal;
  signer: Signer;
}

/** A model can write half a surrogate pair, which has no canonical form. Signed values never hold one. */
function wellFormed<Value>(value: Value): Value {
  return JSON.parse(
    JSON.stringify(value, (_key, item) => (typeof item === "string" ? item.toWellFormed() : item)),
  );
}

async function gather(
  { database, signer }: Store,
  thread: string,
  agent: string | undefined,
): Promise<{ entries: AuditEntry[]; logHasGaps: boolean }> {
  const found: { entry: AuditEntry; order: number }[] = [];
  const unplaced: AuditEntry[] = [];
  let [lost, size, writer, order] = [false, 0, "", 0];
  function keep({ head, entry }: Link): void {
    lost ||= entry.kind === "records_lost";
    if (entry.thread === undefined && grantRevokedIn(entry) !== undefined) unplaced.push(entry);
    if (threadOf(entry) !== thread || (agent !== undefined && agentOf(entry) !== agent)) return;
    size += JSON.stringify(entry).length;
    if (size > MAX_TRACE_CHARACTERS) {
      throw new CallsealError(
        "too_large",
        "The thread has over 128 MiB of records. Read it with audit show.",
      );
    }
    // A clock can step back, but a writer's own order is certain.
    order = head.writer === writer ? Math.max(order, entry.at) : entry.at;
    writer = head.writer;
    found.push({ entry, order });
  }
  const shortcuts = await shortcutsFor(database, signer, thread);
  const { pruned } = await walkLog(database, signer.publicKey, keep, { shortcuts });
  await shortcuts.keep();
  const requests = new Set(found.map(({ entry }) => ("request" in entry ? entry.request : undefined)));
  for (const entry of unplaced)
    if (requests.has(grantRevokedIn(entry))) found.push({ entry, order: entry.at });
  const passes = new Passes();
  for (const { entry } of found.sort((a, b) => a.order - b.order)) passes.note(entry);
  return {
    entries: found.flatMap(({ entry }) => passes.shown(entry) ?? []),
    logHasGaps: lost || pruned > 0 || passes.anyUnfinished,
  };
}

export interface TraceOptions {
  /** Leaves out the arguments of each call that nobody signed or was asked to sign. */
  signedArgumentsOnly?: boolean;
}

/** A rule's message and the causes of its failure may quote an argument. */
function withoutArguments(entry: AuditEntry): AuditEntry {
  if (entry.kind !== "call") return entry;
  const { kept: _kept, args: _args, summary: _summary, message: _message, causes: _causes, ...rest } = entry;
  return rest;
}

/** With `agent`, only that agent's records. Throws if a chain that could hold one does not check. */
export async function exportTrace(
  store: Store,
  thread: string,
  agent?: string,
  { signedArgumentsOnly }: TraceOptions = {},
): Promise<Trace> {
  await store.journal.flush();
  const { entries, logHasGaps } = await gather(store, thread, agent);
  const now = Date.now();
  const policyHash = entries.map((entry) => callOf(entry)?.policy).find(Boolean) ?? "none";
  const sessionId = thread || UNNAMED;
  const start = { sessionId, policyHash, versions: { schema: SCHEMA_VERSION }, agent, logHasGaps };
  const events = wellFormed([
    eventAt(entries[0]?.at ?? now, "session_start", start),
    ...eventsOf(signedArgumentsOnly ? entries.map(withoutArguments) : entries),
    eventAt(now, "session_end", { sessionId, records: entries.length }),
  ]);
  const trace: Trace = {
    schemaVersion: SCHEMA_VERSION,
    sessionId: thread.toWellFormed(),
    events,
    callseal: { version: TRACE_VERSION, eventHashes: events.map(eventHash), signature: "" },
  };
  trace.callseal.signature = store.signer.sign(tracePayload(trace));
  return trace;
}
