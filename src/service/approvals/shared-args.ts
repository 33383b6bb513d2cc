// A call's request, its claim and two of its audit records all hold its arguments. Long ones are stored once, in a
// row that those name. A record is still hashed whole, so the log shows a change to that row as it does any other.
import { sha256 } from "#crypto";
import type { SharedArgs } from "../../audit/events.js";
import { CallsealError } from "../../errors.js";
import { all, run, type SqlTask } from "../../store/sql.js";
import type { JsonObject } from "../../verify/canonical.js";

/** Below this, a row and its index entries cost about as much as the copies. */
const MIN_SHARED_CHARACTERS = 1024;

/** Undefined for short arguments, which stay in place. */
export function* shareArgs(challenge: string, args: JsonObject): SqlTask<SharedArgs | undefined> {
  const json = JSON.stringify(args);
  if (json.length < MIN_SHARED_CHARACTERS) return undefined;
  // No two intents share a row, so retention never removes one that a new call is about to name.
  const id = sha256(`${challenge}\n${json}`);
  yield* run`insert into shared_args (id, at, json) values (${id}, ${Date.now()}, ${json}) on conflict (id) do nothing`;
  return { id, json };
}

export function jsonWithoutArgs(holder: { args: JsonObject }, shared: SharedArgs | undefined): string {
  return JSON.stringify(shared ? { ...holder, args: shared.id } : holder);
}

/** `args` is the text of the shared row, if `json` names one. */
export function parseWithArgs<Holder extends { args: JsonObject }>(
  json: string,
  args: string | null,
): Holder {
  const holder: Holder = JSON.parse(json);
  if (args !== null) holder.args = JSON.parse(args);
  if (typeof holder.args === "string")
    throw new CallsealError("verification_failed", "The store has lost this call's arguments.");
  return holder;
}

/** Drops arguments from before `time` that nothing names any more, and counts them. */
export function* pruneSharedArgs(time: number, limit: number): SqlTask<number> {
  const pruned = yield* all`delete from shared_args where id in (
    select id from shared_args s where at < ${time}
      and not exists (select 1 from requests where args_id = s.id)
      and not exists (select 1 from claims where args_id = s.id)
      and not exists (select 1 from audit_records where args_id = s.id) limit ${limit}) returning id`;
  return pruned.length;
}
