// What a thread's tools have shown of the world, for each of its users. Every change has a version, so an agent
// keeps a copy and asks only for what is new.
import { sha256 } from "#crypto";
import { overRows } from "../../store/rows.js";
import { all, first, run, type SqlTask, together } from "../../store/sql.js";
import type { SeenChanges, SeenNews } from "../shapes.js";

const MAX_ENTRIES = 10_000;
const MAX_CHARACTERS = 8_000_000;
/** A longer one is hashed, since PostgreSQL limits the size of an index's entry. */
const MAX_PLAIN_NAME_LENGTH = 100;
const SCOPES_A_STEP = 50;

interface Scope {
  version: number;
  /** Entries from before this version are gone. */
  oldest: number;
  /** At least what is stored. They are counted afresh when they pass a limit. */
  entries: number;
  characters: number;
}

export function seenScope(agent: string, { thread, user }: { thread: string; user?: string }): string {
  return sha256(JSON.stringify([agent, thread, user ?? null]));
}

export const findScope = (scope: string): SqlTask<Scope | undefined> =>
  first<Scope>`select version, oldest, entries, characters from seen_scopes where scope = ${scope}`;

/** An entry that is in doubt has no value. */
export function* seenSince(scope: string, since: number): SqlTask<SeenNews> {
  const [state, rows] = yield* together([
    findScope(scope),
    all<{ kind: string; name: string; version: number; value: string | null }>`
      select kind, name, version, case when doubted_by is null then value end as value
      from seen where scope = ${scope} and version > ${since}`,
  ]);
  const { version = 0, oldest = 0 } = state ?? {};
  return { version, oldest, entries: rows.map(({ name, ...row }) => ({ ...row, key: JSON.parse(name) })) };
}

/** A thread's entries sort together, so that saving a long list rewrites a few pages of the index, not one each. */
function idOf(scope: string, kind: string, key: string): string {
  const name = JSON.stringify([kind, key]);
  return scope + (name.length <= MAX_PLAIN_NAME_LENGTH ? name : sha256(name));
}

const upsert = overRows(`insert into seen (id, scope, kind, name, version, value) values ...
  on conflict (id) do update set version = excluded.version, value = excluded.value, doubted_by = null`);

/** Drops the oldest entries until a tenth of the room is free. */
function* evict(scope: string, state: Scope): SqlTask<Scope> {
  const versions = yield* all<{ version: number; entries: number; characters: number }>`
    select version, count(*) as entries, sum(coalesce(length(value), 0)) as characters
    from seen where scope = ${scope} group by version order by version desc`;
  const kept = { ...state, entries: 0, characters: 0 };
  for (const { version, entries, characters } of versions) {
    const isFull =
      kept.entries + entries > 0.9 * MAX_ENTRIES || kept.characters + characters > 0.9 * MAX_CHARACTERS;
    if (isFull) {
      yield* run`delete from seen where scope = ${scope} and version <= ${version}`;
      return { ...kept, oldest: version + 1 };
    }
    kept.entries += entries;
    kept.characters += characters;
  }
  return kept;
}

/** `before` is what `findScope` gave in this transaction. Gives the news of the records that it put. */
export function* changeSeen(
  scope: string,
  before: Scope | undefined,
  { by, doubt = [], restore, put = [], readAt }: SeenChanges,
): SqlTask<SeenNews> {
  // From the clock, so that a scope that was pruned never comes back under versions that an agent still holds.
  const version = Math.max((before?.version ?? 0) + 1, Date.now());
  if (restore)
    yield* run`update seen set doubted_by = null, version = ${version} where scope = ${scope} and doubted_by = ${by}`;
  for (const { kind, key } of doubt) {
    if (key === undefined) {
      yield* run`update seen set doubted_by = ${by}, version = ${version}
        where scope = ${scope} and kind = ${kind} and doubted_by is null`;
    } else {
      yield* run`insert into seen (id, scope, kind, name, version, doubted_by)
        values (${idOf(scope, kind, key)}, ${scope}, ${kind}, ${JSON.stringify(key)}, ${version}, ${by})
        on conflict (id) do update set version = excluded.version, doubted_by = coalesce(seen.doubted_by, excluded.doubted_by)`;
    }
  }
  // A read that overlapped a change may have seen the world before it.
  const changed =
    readAt === undefined
      ? []
      : yield* all<{ id: string }>`select id from seen where scope = ${scope} and version > ${readAt}`;
  const rows = new Map(put.map((record) => [idOf(scope, record.kind, record.key), record]));
  for (const { id } of changed) rows.delete(id);
  yield* upsert(
    Array.from(rows, ([id, { kind, key, value }]) => [id, scope, kind, JSON.stringify(key), version, value]),
  );

  let state: Scope = {
    version,
    oldest: before?.oldest ?? version,
    entries: (before?.entries ?? 0) + rows.size + doubt.length,
    characters: put.reduce((sum, { value }) => sum + value.length, before?.characters ?? 0),
  };
  if (state.entries > MAX_ENTRIES || state.characters > MAX_CHARACTERS) state = yield* evict(scope, state);
  yield* run`insert into seen_scopes (scope, version, oldest, entries, characters)
    values (${scope}, ${version}, ${state.oldest}, ${state.entries}, ${state.characters})
    on conflict (scope) do update set version = excluded.version, oldest = excluded.oldest,
      entries = excluded.entries, characters = excluded.characters`;
  const entries = Array.from(rows.values(), ({ kind, key, value }) => ({ kind, key, version, value }));
  return { version, oldest: state.oldest, entries };
}

/** Makes `changes`, and gives all that is new to an agent whose copy is at `since`. */
export function* exchangeSeen(scope: string, since: number, changes: SeenChanges): SqlTask<SeenNews> {
  const before = yield* findScope(scope);
  const put = yield* changeSeen(scope, before, changes);
  // After the usual look-up nothing else is new, so there is nothing to read back.
  const isAll = since === (before?.version ?? 0) && !changes.restore && !changes.doubt?.length;
  return isAll ? put : yield* seenSince(scope, since);
}

/** Forgets the threads that have remembered nothing since `time`, and counts them. */
export function* pruneSeen(time: number): SqlTask<number> {
  const pruned = yield* all<{ scope: string }>`delete from seen_scopes where scope in (
    select scope from seen_scopes where version < ${time} limit ${SCOPES_A_STEP}) returning scope`;
  for (const { scope } of pruned) yield* run`delete from seen where scope = ${scope}`;
  return pruned.length;
}
