// The index's rows: each call's notes, and beside them what a search reads of its life.
import { hash } from "node:crypto";
import { omitted } from "../../policy/logged-call.js";
import { overRows } from "../../store/rows.js";
import { all, run, type SqlTask } from "../../store/sql.js";
import type { Json } from "../../verify/canonical.js";
import { fold } from "./life.js";
import type { Note, NotedCall } from "./notes.js";
import { reasonOf } from "./reasons.js";
import { rowFor } from "./request-life.js";
import type { CallState } from "./views.js";

/** A page of calls stays small. The thread's proof has every value whole. */
const MAX_VALUE_CHARACTERS = 4096;
const MAX_ARGUMENTS_CHARACTERS = 16_384;
const MAX_PASSES = 100;
/** Where one of these asks, its sentence quotes the call's own values, and so names no rule. */
const QUOTES_VALUES = /^(command_|untrusted_|conversation_risk|secret_moved)/;

/** As they are stored, so a new state takes a new number. */
export const STATES: Record<CallState, number> = {
  refused: 0,
  rejected: 1,
  waiting: 2,
  approved: 3,
  running: 4,
  paused: 5,
  ran: 6,
  failed: 7,
  withdrawn: 8,
  expired: 9,
  edited: 10,
  unknown: 11,
};

/** Stands for a name of any length and any characters. It is 53 bits of the name's hash. */
export function keyOf(name: string): number {
  return Number(hash("sha256", JSON.stringify(name), "buffer").readBigUInt64BE() >> 11n);
}

/** What had a person asked about the call, in words that are the same for each call that it asks about. */
export function ruleOf({ notes }: NotedCall): string | undefined {
  const asked = notes.find((note) => note.is === "asked");
  const pause = notes.find((note) => note.is === "passed" && note.outcome === "paused" && !note.reached);
  return asked && pause?.is === "passed" && QUOTES_VALUES.test(pause.code)
    ? reasonOf(pause.code)
    : asked?.why;
}

function shortened(note: Note): Note {
  let room = MAX_ARGUMENTS_CHARACTERS;
  const entries: [string, Json][] = [];
  for (const [name, value] of Object.entries(note.args ?? {})) {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    const fits = text.length <= Math.min(room, MAX_VALUE_CHARACTERS);
    room -= name.length + (fits ? text.length : 0);
    entries.push([name, fits ? value : omitted(text)]);
  }
  const summary =
    note.summary && note.summary.length > MAX_VALUE_CHARACTERS
      ? `${note.summary.slice(0, MAX_VALUE_CHARACTERS).toWellFormed()}…`
      : note.summary;
  return { ...note, summary, args: note.args && Object.fromEntries(entries) };
}

/** A call can be replayed without end. Past a limit, only the first and last pass of each kind stay. */
function withoutRepeats(notes: Note[]): Note[] {
  if (notes.length <= MAX_PASSES) return notes;
  const ended = new Set(notes.flatMap((note) => (note.is === "passed" ? [note.pass] : [])));
  const kinds = notes.map((note) => note.is === "passed" && `${note.outcome} ${note.code} ${note.reached}`);
  return notes.filter((note, index) => {
    const kind = kinds[index];
    if (kind) return kinds.indexOf(kind) === index || kinds.lastIndexOf(kind) === index;
    return note.is !== "started" || !ended.has(note.pass);
  });
}

const selectNotes = overRows<{ noted: string | null }>(
  "with wanted (id) as (values ...) select (select noted from activity_notes where id = wanted.id) as noted from wanted",
);
const upsertNotes = overRows(
  "insert into activity_notes (id, noted) values ... on conflict (id) do update set noted = excluded.noted",
);
const upsertRows =
  overRows(`insert into activity (id, at, agent, thread, user_id, tool, state, rule, approvers, until)
  values ... on conflict (id) do update set at = excluded.at, user_id = excluded.user_id, state = excluded.state,
    rule = excluded.rule, approvers = excluded.approvers, until = excluded.until`);

export function* loadCalls(ids: readonly string[]): SqlTask<Map<string, NotedCall>> {
  const rows = yield* selectNotes(ids.map((id) => [id]));
  const calls = rows.flatMap(({ noted }): NotedCall[] => (noted ? [JSON.parse(noted)] : []));
  return new Map(calls.map((call) => [call.id, call]));
}

export function* saveCalls(calls: Iterable<NotedCall>, now: number): SqlTask {
  const [notes, rows] = [[] as string[][], [] as (string | number | null)[][]];
  for (const given of calls) {
    const call = { ...given, notes: withoutRepeats(given.notes).map(shortened) };
    const { life, until = null } = fold(call, now, yield* rowFor(call));
    const { id, at, agent, thread, user, tool, state, approvedBy } = life;
    const rule = ruleOf(call);
    notes.push([id, JSON.stringify(call)]);
    rows.push([
      id,
      at,
      keyOf(agent),
      keyOf(thread),
      user === undefined ? null : keyOf(user),
      keyOf(tool),
      STATES[state],
      rule === undefined ? null : keyOf(`${tool}\n${rule}`),
      approvedBy.length > 0 ? ` ${approvedBy.map(keyOf).join(" ")} ` : null,
      until,
    ]);
  }
  yield* upsertNotes(notes);
  yield* upsertRows(rows);
}

/** Drops calls that began before `time`, and counts them. */
export function* pruneActivity(time: number, limit: number): SqlTask<number> {
  const pruned = yield* all<{ id: string }>`delete from activity where id in (
    select id from activity where at < ${time} order by at limit ${limit}) returning id`;
  for (const { id } of pruned) yield* run`delete from activity_notes where id = ${id}`;
  return pruned.length;
}
