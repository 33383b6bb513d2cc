// A paused call can only be woken while its thread still stands at that pause. After that, nobody should sign it.
import type { Log } from "../../audit/journal.js";
import { all, type SqlTask } from "../../store/sql.js";
import type { Backing } from "../core.js";
import { threadKey } from "../ledger/marks.js";
import type { Withdrawal } from "../shapes.js";
import { markWithdrawn, requestById } from "./request-rows.js";

function* leftBehind(agent: string, { thread, checkpoint, which }: Withdrawal): SqlTask<string[]> {
  const rows = yield* all<{ id: string; status: string; paused_at: string }>`
    select id, status, paused_at from requests where thread_key = ${threadKey(agent, thread)}
      and status in ('pending', 'approved', 'edited') and expires_at > ${Date.now()} and paused_at is not null`;
  // Checkpoint ids sort by time. They are compared here, since a database's collation may not keep that order.
  if (which === "all") return rows.filter((row) => row.paused_at <= checkpoint).map(({ id }) => id);
  const earlier = rows.filter((row) => row.paused_at < checkpoint);
  if (which === "earlier") return earlier.map(({ id }) => id);
  const [repeat, repeated] = [yield* requestById(which.repeatedBy), [] as string[]];
  for (const { id } of earlier) {
    const { inputHash, intent } = (yield* requestById(id)) ?? {};
    const isSameCall = inputHash === repeat?.inputHash && intent?.tool === repeat?.intent.tool;
    if (isSameCall && intent?.user === repeat?.intent.user) repeated.push(id);
  }
  return repeated;
}

export async function withdraw(
  { database, journal }: Backing,
  agent: string,
  asked: Withdrawal,
): Promise<void> {
  if ((await database.read(leftBehind(agent, asked))).length === 0) return;
  function* change(log: Log): SqlTask {
    for (const id of yield* leftBehind(agent, asked)) {
      yield* markWithdrawn(id);
      log({ kind: "rejected", agent, thread: asked.thread, request: id, by: "withdrawal" });
    }
  }
  await journal.commit(change, { keys: [threadKey(agent, asked.thread)] });
}
