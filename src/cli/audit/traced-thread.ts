// What a trace's file tells of its thread, through the same fold as the console's Activity.
import type { AuditEntry } from "../../audit/events.js";
import { grantRevokedIn, grantSignedIn } from "../../audit/grant-records.js";
import { entriesOf } from "../../audit/trace-events.js";
import { livesOf } from "../../service/activity/life.js";
import type { ActivityFilter, CallLife } from "../../service/activity/views.js";
import { ownValue } from "../../verify/arguments.js";
import type { TraceReader } from "../../verify/read-trace.js";
import { TRACE_VERSION, type TraceEvent } from "../../verify/trace-format.js";
import { utcTime } from "./call-lines.js";

export interface TracedThread {
  /** Oldest first, each as it stood at `exportedAt`. */
  calls: CallLife[];
  /** What happened to the thread as a whole. */
  notices: { at: number; text: string }[];
  exportedAt: number;
  logHasGaps: boolean;
}

function noticeOf(entry: AuditEntry, toolsByRequest: ReadonlyMap<string, string>): string | undefined {
  switch (entry.kind) {
    case "marked":
      return `Untrusted content came in from ${entry.tool}.`;
    case "finding":
      return `A scanner reported (${entry.severity}): ${entry.message}`;
    case "risk_changed":
      return `The thread's risk rose to ${entry.state}.`;
    case "budget_event":
      return `The ${entry.scope} budget for ${entry.budget} ran out, at ${entry.spent} of ${entry.limit}.`;
    case "administered": {
      if (grantRevokedIn(entry))
        return `${entry.by} revoked the grant for ${toolsByRequest.get(entry.subject) ?? "a tool"}.`;
      const grant = grantSignedIn(entry);
      if (!grant) return undefined;
      const bounds = `${grant.folder ? ` under ${grant.folder}` : ""}, until ${utcTime(Date.parse(grant.expiresAt))}`;
      return `${entry.by} signed a grant for up to ${grant.calls} calls to ${grant.tool}${bounds}.`;
    }
    default:
      return undefined;
  }
}

const isTime = (at: unknown): boolean => typeof at === "number" && !Number.isNaN(new Date(at).getTime());

function isWhole(call: CallLife): boolean {
  const { agent, tool, reason, user = "", summary = "", why = "", code = "", steps } = call;
  const texts = [agent, tool, reason, user, summary, why, code];
  return texts.every((text) => typeof text === "string") && [call, ...steps].every(({ at }) => isTime(at));
}

/** Undefined for a trace that another program wrote, and for one too damaged to tell of its calls. */
export function threadIn(trace: TraceReader): TracedThread | undefined {
  if (ownValue(trace.raw.callseal, "version") !== TRACE_VERSION) return undefined;
  try {
    const events = trace.events as unknown as TraceEvent[];
    const entries = entriesOf(events, trace.sessionId ?? "");
    const exportedAt = Date.parse(events.at(-1)?.timestamp ?? "");
    const calls = livesOf(entries, exportedAt);
    if (!isTime(exportedAt) || !entries.every(({ at }) => isTime(at)) || !calls.every(isWhole))
      return undefined;
    const tools = new Map(
      entries.flatMap((entry) => (entry.kind === "requested" ? [[entry.request, entry.intent.tool]] : [])),
    );
    const notices = entries.flatMap((entry) => {
      const text = noticeOf(entry, tools);
      return text === undefined ? [] : [{ at: entry.at, text }];
    });
    return { calls, notices, exportedAt, logHasGaps: events[0]?.data.logHasGaps === true };
  } catch {
    // Nothing has checked the file, so any field may be missing.
    return undefined;
  }
}

export function matches(
  call: CallLife,
  { from = 0, to = Infinity, approver, ...exact }: ActivityFilter,
): boolean {
  return (
    call.at >= from &&
    call.at < to &&
    (approver === undefined || call.approvedBy.includes(approver)) &&
    (["agent", "user", "tool", "state"] as const).every((key) => [undefined, call[key]].includes(exact[key]))
  );
}
