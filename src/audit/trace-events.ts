// One thread's audit records, as OpenAgentFence events, and back.
import { asksPerson } from "../policy/types.js";
import { ownValue } from "../verify/arguments.js";
import type { TraceEvent } from "../verify/trace-format.js";
import type { AuditEntry, CallOutcome } from "./events.js";

/** The format takes no empty name. */
export const UNNAMED = "unnamed";

type Told = [kind: string, data: TraceEvent["data"]];
interface CallName {
  agent: string;
  user?: string;
  task: string;
  tool: string;
  policy?: string;
}

export function eventAt(at: number, ...[kind, data]: Told): TraceEvent {
  return { kind, timestamp: new Date(at).toISOString(), data };
}

export function callOf(entry: AuditEntry): CallName | undefined {
  if (entry.kind === "call") return entry;
  if (entry.kind === "requested") return entry.intent;
  return entry.kind === "authorized" ? entry.receipt.intent : undefined;
}

const isExecution = (outcome: CallOutcome): boolean => outcome !== "refused" && outcome !== "paused";

/** A pass with no `execution` event is told whole here. */
function passOf(entry: AuditEntry & { kind: "call" }): object {
  const { kind: _kind, agent: _agent, thread: _thread, task: _task, tool: _tool, ...whole } = entry;
  const { at, user, verdict, reason, outcome, argsHash } = entry;
  return isExecution(outcome) ? { at, user, verdict, reason, outcome, argsHash } : whole;
}

/** A call passes the gate again on each resume and replay. All its records make one decision. */
function decision({ agent, user, task, tool, policy }: CallName, entries: readonly AuditEntry[]): Told {
  const passes = entries.filter((entry) => entry.kind === "call");
  const needsPerson = entries.some(
    (entry) =>
      entry.kind === "requested" ||
      (entry.kind === "call" && asksPerson(entry.verdict)) ||
      (entry.kind === "authorized" && entry.receipt.approvals.length > 0),
  );
  const blocked = entries.every((entry) => entry.kind === "call" && entry.verdict === "deny");
  const verdict = needsPerson ? "REQUIRE_APPROVAL" : blocked ? "BLOCK" : "ALLOW";
  const reasons =
    passes.length > 0 ? [...new Set(passes.map(({ reason }) => reason || UNNAMED))] : ["passkey_required"];
  return [
    "policy_decision",
    {
      verdict,
      reasons: verdict === "ALLOW" ? [] : reasons,
      tool,
      task,
      agent,
      user,
      policyHash: policy,
      passes: passes.map(passOf),
    },
  ];
}

/** The format allows no other keys, and calls all that is untrusted "web". */
function provenanceOf(tool: unknown): { trust: "web"; origin?: string } {
  return { trust: "web", origin: typeof tool === "string" && tool !== "" ? tool : undefined };
}

function tell(entry: AuditEntry): Told | undefined {
  const { kind, at: _at, thread: _thread, ...fields } = entry;
  switch (entry.kind) {
    case "call":
      return isExecution(entry.outcome) ? ["execution", fields] : undefined;
    case "reentered":
      return ["execution", { ...fields, outcome: kind }];
    case "authorized":
      return [
        "authorized_action",
        { intentId: entry.receipt.challenge, tool: entry.receipt.intent.tool, ...fields },
      ];
    case "requested":
      return ["approval_request", { id: entry.request, tool: entry.intent.tool, ...fields }];
    case "approved":
    case "confirmed":
    case "rejected":
      return ["approval_decision", { id: entry.request, approved: kind !== "rejected", ...fields }];
    case "marked":
      return ["taint_activation", { ...fields, source: "tool_output", provenance: provenanceOf(entry.tool) }];
    case "finding": {
      const tool = ownValue(entry.provenance, "tool");
      return [kind, { ...fields, id: entry.id || UNNAMED, tool, provenance: provenanceOf(tool) }];
    }
    case "risk_changed":
      return ["risk_change", fields];
    case "budget_event":
      return [kind, fields];
    default:
      // The format's list of kinds is closed, and a record that a later version wrote must not be dropped.
      return ["post_action", { ...fields, record: kind }];
  }
}

export function eventsOf(entries: readonly AuditEntry[]): TraceEvent[] {
  const keyOf = ({ agent, task, tool }: CallName): string => JSON.stringify([agent, task, tool]);
  const byCall = new Map<string, AuditEntry[]>();
  for (const entry of entries) {
    const call = callOf(entry);
    if (call && !byCall.get(keyOf(call))?.push(entry)) byCall.set(keyOf(call), [entry]);
  }
  return entries.flatMap((entry) => {
    const call = callOf(entry);
    const records = call && byCall.get(keyOf(call));
    const decided = call && records?.[0] === entry ? decision(call, records) : undefined;
    return [decided, tell(entry)].flatMap((told) => (told ? [eventAt(entry.at, ...told)] : []));
  });
}

const RECORD_KINDS = new Map([
  ["authorized_action", "authorized"],
  ["approval_request", "requested"],
  ["taint_activation", "marked"],
  ["finding", "finding"],
  ["risk_change", "risk_changed"],
  ["budget_event", "budget_event"],
]);

function recordKindOf({ kind, data }: TraceEvent): unknown {
  if (kind === "post_action") return data.record;
  if (kind === "execution") return data.outcome === "reentered" ? "reentered" : "call";
  if (kind !== "approval_decision") return RECORD_KINDS.get(kind);
  if (!data.approved) return "rejected";
  return data.confirmation && !data.approval ? "confirmed" : "approved";
}

/** The records that `eventsOf` was given, in this version or an earlier one. Their order is not kept. */
export function entriesOf(events: readonly TraceEvent[], thread: string): AuditEntry[] {
  const told = events.flatMap((event) => {
    const kind = recordKindOf(event);
    return kind ? [{ ...event.data, kind, thread, at: Date.parse(event.timestamp) } as AuditEntry] : [];
  });
  const stopped = events.flatMap(({ kind, data: { agent, task, tool, passes } }) =>
    (kind === "policy_decision" ? (passes as { outcome: CallOutcome }[]) : [])
      .filter(({ outcome }) => !isExecution(outcome))
      .map((pass) => ({ ...pass, kind: "call", agent, thread, task, tool }) as AuditEntry),
  );
  return [...told, ...stopped];
}
