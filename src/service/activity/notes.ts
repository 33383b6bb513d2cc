// What each audit record says about a call. A life is folded from these notes, so they are all that the index keeps.
import { sha256 } from "#crypto";
import type { AuditEntry, CallOutcome, CallRecord } from "../../audit/events.js";
import { isRecord } from "../../verify/arguments.js";
import type { JsonObject } from "../../verify/canonical.js";
import { peopleIn } from "../../verify/grant.js";
import { callKey } from "../ledger/ledger.js";
import type { CallName } from "../shapes.js";
import type { CallLife } from "./views.js";

export interface Shown {
  args?: JsonObject;
  summary?: string;
}

export type Note = { at: number } & Shown &
  (
    | { is: "asked"; request: string; why: string; expiresAt: number; needs?: string }
    | { is: "signed"; request: string; by: string; complete?: boolean }
    | { is: "confirmed"; request: string; by?: string }
    | { is: "granted"; request: string; by: string; expiresAt?: number }
    | { is: "edited" | "revoked" | "delegated"; request: string; by: string }
    | { is: "rejected"; request: string; by: string; reason?: string }
    /** A signed call was given a permit to run. Only the first says on whose authority. */
    | { is: "claimed"; attempt: number; deadline?: number; authority?: CallLife["authority"]; by?: string[] }
    /** An unsigned call is about to run. */
    | { is: "started"; pass: string }
    /** One pass through the gate is over. `reached` says that it got as far as its tool. */
    | {
        is: "passed";
        pass?: string;
        outcome: CallOutcome;
        code: string;
        message?: string;
        reached: boolean;
        observed?: CallRecord["observed"];
      }
    /** A decision over FortSignal's protocol, which says nothing of what followed. */
    | { is: "allowed"; by?: string }
  );

export interface NotedCall {
  id: string;
  agent: string;
  thread: string;
  tool: string;
  user?: string;
  notes: Note[];
}

/** A record either names its call, or names a request or a receipt that leads to it. */
export type Noted = { call: NotedCall; link?: string } | { call?: undefined; link: string; note: Note };

export function namedCall(name: CallName & { agent: string; user?: string }, ...notes: Note[]): NotedCall {
  const { agent, thread, tool, user } = name;
  return { id: callKey(agent, name), agent, thread, tool, user, notes };
}

function ofAdministered(entry: Extract<AuditEntry, { kind: "administered" }>): Noted | undefined {
  const { at, action, subject, by } = entry;
  const details: { request?: string; expiresAt?: string } = entry.details ?? {};
  if (action === "grant.revoke") return { link: subject, note: { is: "revoked", at, request: subject, by } };
  if (action === "grant.sign") {
    const expiresAt = Date.parse(details.expiresAt ?? "") || undefined;
    return { link: subject, note: { is: "granted", at, request: subject, by, expiresAt } };
  }
  const { request } = details;
  if (action !== "delegation.grant" || !request) return undefined;
  return { link: request, note: { is: "delegated", at, request, by } };
}

function ofWire(entry: Extract<AuditEntry, { kind: `wire_${string}` }>, place: string): Noted {
  const { at, agent = "", user } = entry;
  const params = (entry.kind === "wire_allowed" ? entry.intent : entry) as JsonObject;
  const { action = "", recipient, amount, source, metadata } = params;
  const given = isRecord(metadata) && isRecord(metadata.args) ? metadata.args : { recipient, amount, source };
  const args: JsonObject = JSON.parse(JSON.stringify(given));
  const note: Note =
    entry.kind === "wire_allowed"
      ? { is: "allowed", at, args, by: agent ? undefined : user }
      : { is: "passed", at, args, outcome: "refused", code: entry.reason, reached: false };
  const id = sha256(entry.kind === "wire_allowed" ? entry.signal : place);
  return { call: { id, agent, thread: "", tool: String(action), user, notes: [note] } };
}

/** Undefined for a record that is about no call. `place` is unique to the record, and names a call that has no name. */
export function noteOf(entry: AuditEntry, place: string): Noted | undefined {
  const { at } = entry;
  switch (entry.kind) {
    case "call": {
      const { pass, outcome, reason: code, observed, summary, message } = entry;
      const [args, reached] = [entry.kept?.args ?? entry.args, entry.runner !== undefined];
      return {
        call: namedCall(entry, {
          is: "passed",
          at,
          pass,
          outcome,
          code,
          message,
          reached,
          observed,
          args,
          summary,
        }),
      };
    }
    case "started":
      return { call: namedCall(entry, { is: "started", at, pass: entry.pass }) };
    case "requested": {
      const { request, intent, why, needs, summary } = entry;
      const [args, expiresAt] = [intent.args, Date.parse(intent.expiresAt)];
      const note: Note = { is: "asked", at, request, why, needs, expiresAt, args, summary };
      return { call: namedCall(intent, note), link: request };
    }
    case "authorized": {
      const { intent, challenge, approvals, confirmation, grant } = entry.receipt;
      const by = peopleIn(approvals);
      const authority = grant ? "grant" : by.length > 0 ? "passkey" : confirmation ? "confirm" : "agent";
      const note: Note = {
        is: "claimed",
        at,
        attempt: 1,
        deadline: entry.deadline,
        authority,
        by,
        args: intent.args,
      };
      return { call: namedCall(intent, note), link: challenge };
    }
    case "reentered":
      return {
        link: entry.challenge,
        note: { is: "claimed", at, attempt: entry.attempt, deadline: entry.deadline },
      };
    case "approved": {
      const { request, approval, complete } = entry;
      return { link: request, note: { is: "signed", at, request, by: approval.person, complete } };
    }
    case "confirmed": {
      const { request, confirmation } = entry;
      return { link: request, note: { is: "confirmed", at, request, by: confirmation.user } };
    }
    case "edited":
      return { link: entry.request, note: { is: "edited", at, request: entry.request, by: entry.by } };
    case "rejected": {
      const { request, by, reason } = entry;
      return { link: request, note: { is: "rejected", at, request, by, reason } };
    }
    case "administered":
      return ofAdministered(entry);
    case "wire_allowed":
    case "wire_denied":
      return ofWire(entry, place);
    default:
      return undefined;
  }
}

/** Adds what `more` says of a call to what is known of it. The call's user is the first that it was seen under. */
export function addCall(calls: Map<string, NotedCall>, more: NotedCall): NotedCall {
  const known = calls.get(more.id) ?? { ...more, notes: [] };
  const isStrangers = more.notes.some((note) => note.is === "passed" && note.code === "other_user");
  const isOwners = more.notes.some((note) => note.is === "asked" || note.is === "claimed");
  if (isOwners) known.user = more.user;
  else if (!isStrangers) known.user ??= more.user;
  known.notes.push(...more.notes);
  calls.set(known.id, known);
  return known;
}

/** The calls that the entries tell of. Their order does not matter. */
export function callsIn(entries: Iterable<AuditEntry>): Map<string, NotedCall> {
  const [calls, links] = [new Map<string, NotedCall>(), new Map<string, NotedCall>()];
  const noted = Array.from(entries).flatMap((entry, index) => noteOf(entry, `${entry.at} ${index}`) ?? []);
  for (const { call, link } of noted) {
    const known = call && addCall(calls, call);
    if (known && link) links.set(link, known);
  }
  for (const each of noted) if (!each.call) links.get(each.link)?.notes.push(each.note);
  return calls;
}

/** A damaged record must not hide its neighbours. `audit verify` is what reports it. */
export function entryIn({ at, body }: { at: number; body: string }): AuditEntry | undefined {
  try {
    const entry = { ...JSON.parse(body), at };
    return noteOf(entry, "") && entry;
  } catch {
    return undefined;
  }
}
