// The one fold from the log to a call's life. Writers' clocks differ, so a state follows from which records exist,
// and from their times only where nothing else can tell. What a call did outranks all that was said about it.
import type { AuditEntry } from "../../audit/events.js";
import { LINK_HOLDER } from "../team/names.js";
import { callsIn, type Note, type NotedCall } from "./notes.js";
import { reasonOf } from "./reasons.js";
import type { CallLife, CallStep } from "./views.js";

/** How long a call counts as running when the log gives it no deadline. */
const RUNNING_MS = 60_000;
/** These end one arrival of a call, and leave its request open for the next. */
const LEAVES_REQUEST_OPEN = ["other_user", "no_user", "aborted"];
/** These only repeat what became of its request. */
const ECHOES_REQUEST = ["rejected", "approval_expired"];

type NoteOf<Kind extends Note["is"]> = Note & { is: Kind };

/** Where a request stands in the store, which knows what the log does not: a signature that no longer counts. */
export interface RequestRow {
  id: string;
  status: "pending" | "approved" | "rejected" | "used" | "edited" | "replaced";
  withdrawn: boolean;
  /** It was approved, and too few of its signatures still stand. */
  isVoid: boolean;
  signedBy: string[];
  expiresAt: number;
}

interface Status extends Pick<CallLife, "state" | "reason" | "code" | "decidedBy"> {
  /** When time alone will change it. */
  until?: number;
  /** When time alone brought it about. */
  since?: number;
}

const only = <Kind extends Note["is"]>(notes: readonly Note[], kind: Kind): NoteOf<Kind>[] =>
  notes.filter((note): note is NoteOf<Kind> => note.is === kind);

const listed = (names: readonly string[]): string =>
  names.length > 1 ? `${names.slice(0, -1).join(", ")} and ${names.at(-1)}` : names.join("");

const refusedFor = (code: string, reason = reasonOf(code)): Status => ({ state: "refused", code, reason });

/** By time, and without the second copy of a record that was delivered twice. */
function inOrder(notes: readonly Note[]): Note[] {
  const seen = new Set<string>();
  return notes
    .toSorted((a, b) => a.at - b.at)
    .filter((note) => {
      if (!("pass" in note) || note.pass === undefined) return true;
      const key = `${note.pass} ${note.is === "passed" && note.outcome}`;
      return !seen.has(key) && seen.add(key);
    });
}

function whyItRan(notes: readonly Note[], { observed }: NoteOf<"passed">): string {
  if (observed) {
    const otherwise =
      observed.verdict === "deny" ? "it would have been refused" : "a person would have been asked";
    return `Observe mode let it run, or ${otherwise}. ${reasonOf(observed.reason)}`;
  }
  const { authority, by = [] } = only(notes, "claimed").find(({ attempt }) => attempt === 1) ?? {};
  if (authority === "grant") return `It ran under a grant that ${listed(by)} signed.`;
  if (authority === "passkey") return `It ran after ${listed(by)} signed it.`;
  if (authority === "confirm") return "It ran after its user confirmed it.";
  return authority ? "It ran on the agent's own signature." : "The policy let it run.";
}

function statusOfEnd(notes: readonly Note[], end: NoteOf<"passed">): Status {
  switch (end.outcome) {
    case "ran":
      return { state: "ran", reason: whyItRan(notes, end), code: end.observed?.reason };
    case "cached":
      return {
        state: "ran",
        reason: "It was answered from the cache, so its tool did not run again.",
        code: "cached",
      };
    case "failed":
      return { state: "failed", reason: "It started, and ended in an error.", code: "tool_error" };
    case "paused":
      return { state: "paused", reason: "Its tool has paused the run, and waits for it to be resumed." };
    case "refused":
      return refusedFor(end.code);
    default:
      return {
        state: "unknown",
        reason: "It was cut short, and may have had its effect.",
        code: "outcome_unknown",
      };
  }
}

/** Undefined for a call that has not begun. */
function statusOfRun(notes: readonly Note[], now: number): Status | undefined {
  const [passes, claims] = [only(notes, "passed"), only(notes, "claimed")];
  const ends = passes.filter(({ reached }) => reached);
  const result =
    ends.find(({ outcome }) => outcome === "ran") ?? ends.find(({ outcome }) => outcome === "cached");
  if (result) return statusOfEnd(notes, result);

  const unknown: Status = { state: "unknown", code: "outcome_unknown", reason: reasonOf("outcome_unknown") };
  // A start is logged before the rules are read, and they may yet ask a person.
  const starts = only(notes, "asked").length > 0 ? [] : only(notes, "started");
  const start =
    claims.toSorted((a, b) => a.attempt - b.attempt).at(-1) ??
    starts.findLast(({ pass }) => !passes.some((ended) => ended.pass === pass));
  const end = ends.at(-1);
  const hasEnded =
    end && start && (end.at > start.at || (start.is === "claimed" && ends.length >= start.attempt));
  if (start && !hasEnded) {
    const until = (start.is === "claimed" && start.deadline) || start.at + RUNNING_MS;
    if (passes.some(({ outcome, at }) => outcome === "unknown" && at > start.at)) return unknown;
    return now < until
      ? { state: "running", reason: "It has started.", until }
      : { ...unknown, since: until };
  }
  if (end) return statusOfEnd(notes, end);
  // Only a later arrival is in the log.
  const wasMade = passes.some(
    ({ outcome, code }) => outcome === "replayed" || outcome === "unknown" || code === "already_ran",
  );
  return wasMade ? unknown : undefined;
}

/** Over a shared service, the gate's own names for who rejected come after "agent: ". */
function statusOfRejection({ by, reason }: NoteOf<"rejected">): Status {
  switch (by.replace(/^agent: /, "")) {
    case "withdrawal":
      return { state: "withdrawn", reason: "Its thread moved on before it ran." };
    case "abort":
      return { state: "withdrawn", reason: "The run was aborted while it waited.", code: "aborted" };
    case "changed arguments":
      return refusedFor("arguments_changed");
    case "policy":
      return { state: "refused", reason: "The policy no longer lets it run as it was asked." };
    default: {
      const isApplication = /^(agent: )?(resume value|application)$/.test(by);
      const who = isApplication ? "the application" : by.replace(/^agent: (?=its user$)/, "");
      const named = who === LINK_HOLDER ? "someone at the approval page" : who;
      const given = reason ? ` The reason given: ${reason}` : "";
      return {
        state: "rejected",
        code: "rejected",
        decidedBy: who,
        reason: `It was rejected by ${named}.${given}`,
      };
    }
  }
}

/** What ended a request before its time was over, if anything did. `own` are the notes on that request. */
function statusOfStop(
  own: readonly Note[],
  refusal?: NoteOf<"passed">,
  row?: RequestRow,
): Status | undefined {
  const [rejection, revocation] = [only(own, "rejected")[0], only(own, "revoked")[0]];
  const rejected = rejection && statusOfRejection(rejection);
  const stoppedAt = (rejection ?? revocation)?.at ?? Number.POSITIVE_INFINITY;
  // Where the gate rejects a request itself, its refusal comes after, and says why.
  if (
    refusal &&
    (refusal.at <= stoppedAt || rejected?.state === "refused" || refusal.code === "edit_refused")
  )
    return refusedFor(refusal.code, refusal.message);
  if (rejected) return rejected;
  if (revocation) {
    const { by } = revocation;
    return {
      state: "rejected",
      code: "rejected",
      decidedBy: by,
      reason: `Its grant was revoked by ${by} before it ran.`,
    };
  }
  if (row?.status !== "rejected") return undefined;
  return row.withdrawn
    ? { state: "withdrawn", reason: "Its thread moved on before it ran." }
    : { state: "rejected", code: "rejected", reason: reasonOf("rejected") };
}

function isApproved(asked: NoteOf<"asked">, own: readonly Note[], row?: RequestRow): boolean {
  if (row) return row.status === "approved";
  const completes = (note: Note): boolean =>
    note.is === "confirmed" || note.is === "granted" || (note.is === "signed" && note.complete === true);
  return asked.needs === "agent" || own.some(completes);
}

function statusOfRequest(
  notes: readonly Note[],
  asked: NoteOf<"asked">,
  now: number,
  row?: RequestRow,
): Status {
  const own = notesOn(notes, asked);
  if (only(own, "delegated").length > 0) return { state: "ran", reason: "It was signed, and took effect." };
  if (row?.status === "used")
    return { state: "unknown", reason: "It was taken up, and the log does not say how it ended." };
  const until =
    row?.expiresAt ?? Math.min(asked.expiresAt, only(own, "granted")[0]?.expiresAt ?? asked.expiresAt);
  const refusal = only(notes, "passed").find(
    ({ outcome, code, at }) =>
      outcome === "refused" &&
      at >= asked.at &&
      at < until &&
      ![...LEAVES_REQUEST_OPEN, ...ECHOES_REQUEST].includes(code),
  );
  // A grant can be revoked long after its request has lapsed.
  const stopped = statusOfStop(
    own.filter(({ is, at }) => is !== "revoked" || at < until),
    refusal,
    row,
  );
  if (stopped) return stopped;

  const [editor, approved, signers] = [
    only(own, "edited").at(-1)?.by,
    isApproved(asked, own, row),
    signersOf(own, row),
  ];
  const hasLapsed = now >= until || only(notes, "passed").some(({ code }) => code === "approval_expired");
  if (hasLapsed) {
    let reason = "Nobody answered in time.";
    if (editor) reason = "It was edited, and its agent did not take the edit up in time.";
    else if (approved) reason = "It was approved, but its agent did not take it up in time.";
    else if (signers.length > 0)
      reason = `${listed(signers)} signed, but its time ran out before it could run.`;
    return { state: "expired", code: "approval_expired", reason, since: Math.min(until, now) };
  }
  if (editor)
    return { state: "edited", reason: `It was edited by ${editor}, and will be judged again.`, until };
  if (row?.isVoid) {
    const reason =
      "A signer has since lost the right to sign it, so it will be refused when its agent takes it up.";
    return { state: "approved", code: "void", reason, until };
  }
  if (approved)
    return { state: "approved", reason: "It is approved, and its agent has not yet taken it up.", until };
  if (asked.needs === "confirm")
    return { state: "waiting", reason: "It waits for its user to confirm it.", until };
  if (signers.length === 0) return { state: "waiting", reason: "It waits for a signature.", until };
  // Version 0.1 did not log whether a signature was the last.
  const isSure = row !== undefined || only(own, "signed").at(-1)?.complete === false;
  const rest = isSure ? "It waits for another signature." : "The log does not say whether that is enough.";
  return { state: "waiting", reason: `${listed(signers)} signed. ${rest}`, until };
}

function statusWithoutRequest(notes: readonly Note[]): Status {
  if (only(notes, "allowed").length > 0)
    return {
      state: "unknown",
      code: "allowed",
      reason: "It was allowed over FortSignal's protocol, which does not say whether it then ran.",
    };
  const refusal = only(notes, "passed").findLast(({ outcome }) => outcome === "refused");
  if (refusal?.code === "rejected") return { ...refusedFor("rejected"), state: "rejected" };
  if (refusal?.code === "approval_expired") return { ...refusedFor("approval_expired"), state: "expired" };
  return refusal
    ? refusedFor(refusal.code, refusal.message)
    : { state: "unknown", reason: "The log holds only a part of this call." };
}

const notesOn = (notes: readonly Note[], { request }: NoteOf<"asked">): Note[] =>
  notes.filter((note) => "request" in note && note.request === request);

const signersOf = (own: readonly Note[], row?: RequestRow): string[] =>
  row?.signedBy ?? [...new Set(only(own, "signed").map(({ by }) => by))];

/** Every request of a call but its last was edited. */
export function latestRequest(notes: readonly Note[]): NoteOf<"asked"> | undefined {
  const asked = only(notes, "asked").sort((a, b) => a.at - b.at);
  return asked.findLast((each) => only(notesOn(notes, each), "edited").length === 0) ?? asked.at(-1);
}

function stepOf(note: Note): Omit<CallStep, "at"> | undefined {
  switch (note.is) {
    case "asked":
      return { what: "asked" };
    case "rejected": {
      const { state, decidedBy } = statusOfRejection(note);
      return state === "rejected"
        ? { what: state, by: decidedBy }
        : { what: state === "refused" ? state : "withdrawn" };
    }
    case "claimed":
      return { what: "running" };
    case "started":
      return undefined;
    case "allowed":
      return { what: "approved", by: note.by };
    case "delegated":
      return { what: "ran" };
    case "passed": {
      const { outcome, reached, code } = note;
      if (outcome === "replayed" || ECHOES_REQUEST.includes(code)) return undefined;
      return reached || outcome !== "paused" ? { what: outcome === "cached" ? "ran" : outcome } : undefined;
    }
    default:
      return { what: note.is, by: note.by };
  }
}

function stepsOf(notes: readonly Note[], { state, since }: Status): CallStep[] {
  const steps: CallStep[] = [];
  for (const note of notes) {
    const { what, by } = stepOf(note) ?? {};
    // What another arrival of the call was told is not always what became of the call.
    const isTold = what === "refused" || (note.is === "passed" && !note.reached);
    if (!what || (isTold && (what !== state || what === steps.at(-1)?.what))) continue;
    steps.push({ at: note.at, what, ...(by !== undefined && { by }) });
  }
  const [start] = only(notes, "started");
  if (start && steps.length === 0) steps.push({ at: start.at, what: "running" });
  if (since !== undefined && state !== "waiting") steps.push({ at: since, what: state });
  return steps;
}

/** `until` is when time alone will change the life. `row` is that of the call's latest request. */
export function fold(call: NotedCall, now: number, row?: RequestRow): { life: CallLife; until?: number } {
  const { id, agent, thread, tool, user } = call;
  const notes = inOrder(call.notes);
  const asked = latestRequest(notes);
  const status =
    statusOfRun(notes, now) ??
    (asked ? statusOfRequest(notes, asked, now, row) : statusWithoutRequest(notes));
  const claim = only(notes, "claimed").find(({ attempt }) => attempt === 1);
  const [allowed] = only(notes, "allowed");
  const passes = only(notes, "passed");
  const hasRun = passes.some(({ reached }) => reached) || status.state === "running";
  // What was signed, else what was asked, else what the tool was given.
  const shown = [claim, asked, passes.find(({ reached }) => reached), ...notes];
  const life: CallLife = {
    id,
    agent,
    thread,
    tool,
    user,
    args: shown.find((note) => note?.args)?.args,
    summary: asked ? asked.summary : shown.find((note) => note?.summary)?.summary,
    at: notes[0]?.at ?? now,
    state: status.state,
    reason: status.reason,
    code: status.code,
    authority:
      claim?.authority ?? (allowed ? (allowed.by ? "passkey" : "agent") : hasRun ? "policy" : undefined),
    approvedBy:
      claim?.by ?? (asked ? signersOf(notesOn(notes, asked), row) : allowed?.by ? [allowed.by] : []),
    decidedBy:
      status.decidedBy ?? (status.state === "rejected" ? undefined : only(notes, "edited").at(-1)?.by),
    request: asked?.request,
    why: asked?.why,
    steps: stepsOf(notes, status),
  };
  return { life, until: status.until };
}

/** The life of each call that the entries tell of, oldest first. They may come in any order. */
export function livesOf(entries: Iterable<AuditEntry>, now: number): CallLife[] {
  return Array.from(callsIn(entries).values(), (call) => fold(call, now).life).sort((a, b) => a.at - b.at);
}
