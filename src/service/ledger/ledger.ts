// One row a call, written before its effect. This is what makes an approval good for one effect at most.
import { randomInt } from "node:crypto";
import { sha256 } from "#crypto";
import type { SharedArgs } from "../../audit/events.js";
import { overRows } from "../../store/rows.js";
import { first, run, runAtCommit, type SqlTask } from "../../store/sql.js";
import { jsonWithoutArgs, parseWithArgs } from "../approvals/shared-args.js";
import type { CallName, Claim, Finish, Lease, SeenClaim } from "../shapes.js";
import { threadKey } from "./marks.js";

export function callKey(agent: string, { thread, task, tool }: CallName): string {
  return sha256(JSON.stringify([agent, thread, task, tool]));
}

export function* findClaim(key: string): SqlTask<Claim | undefined> {
  const row = yield* first<
    Omit<Claim, "overdue" | "parsed" | "user"> & {
      deadline: number;
      parsed: string | null;
      args: string | null;
      user: string | null;
    }
  >`
    select state, args_hash as "argsHash", challenge, signed_by as "signedBy", answers, attempt, holder,
      deadline, claimed_at as "claimedAt", parsed, result, user_id as "user",
      (select json from shared_args where id = args_id) as args from claims where call_key = ${key}`;
  if (!row) return undefined;
  const { deadline, parsed, args, user, ...claim } = row;
  return {
    ...claim,
    user: user ? JSON.parse(user) : undefined,
    parsed: parsed ? parseWithArgs(parsed, args) : undefined,
    overdue: Date.now() > deadline,
  };
}

export interface NewClaim
  extends Pick<Claim, "user" | "argsHash" | "parsed" | "challenge" | "signedBy" | "answers" | "claimedAt"> {
  key: string;
  lease: Lease;
  grant: { id: string; use: number } | undefined;
  /** Holds the arguments of `parsed`. */
  shared: SharedArgs | undefined;
}

const insertRows = overRows(`insert into claims
  (call_key, args_hash, challenge, signed_by, answers, state, attempt, holder, deadline, claimed_at, parsed,
    grant_id, grant_use, user_id, args_id) values ...`);

export function* insertClaims(claims: readonly NewClaim[]): SqlTask {
  yield* insertRows(
    claims.map(
      ({ key, argsHash, challenge, signedBy, answers, lease, claimedAt, parsed, grant, user, shared }) => [
        key,
        argsHash,
        challenge,
        signedBy,
        answers,
        "running",
        1,
        lease.holder,
        claimedAt + lease.ms,
        claimedAt,
        parsed ? jsonWithoutArgs(parsed, shared) : null,
        grant?.id ?? null,
        grant?.use ?? null,
        user === undefined ? null : JSON.stringify(user),
        shared?.id ?? null,
      ],
    ),
  );
}

/** Compare-and-set on what the caller saw. Gives the claim's challenge to the one caller that wins. */
export function* retakeClaim(key: string, seen: SeenClaim, lease: Lease): SqlTask<string | undefined> {
  const row = yield* first<{ challenge: string }>`update claims
    set state = 'running', attempt = attempt + 1, holder = ${lease.holder}, deadline = ${Date.now() + lease.ms}
    where call_key = ${key} and attempt = ${seen.attempt} and state = ${seen.state} and args_hash = ${seen.argsHash}
      and signed_by = ${seen.signedBy} and state not in ('done', 'failed') returning challenge`;
  return row?.challenge;
}

/** False when the attempt was already finished, or taken over. */
export function* finishClaim(key: string, finish: Finish): SqlTask<boolean> {
  const changed = yield* first`update claims set state = ${finish.state}, result = ${finish.result}
    where call_key = ${key} and attempt = ${finish.attempt} and state = 'running' returning state`;
  return changed !== undefined;
}

/** An agent's count is the sum of up to 32 rows, so that its replicas seldom wait for one another's commit. */
const EFFECTS_SLOT = randomInt(32);

/** Counted at the claim as well as the result, because a crash can leave an effect with no result. */
export function countEffect(agent: string): SqlTask {
  return runAtCommit`insert into effects (agent, slot, count) values (${agent}, ${EFFECTS_SLOT}, 1)
    on conflict (agent, slot) do update set count = effects.count + 1`;
}

/** Holds back a thread's side effects for `ms` more. With 0, the overrun has ended, and may have had its effect. */
export function* leaseOverrun(
  agent: string,
  { thread, id, ms }: { thread: string; id: string; ms: number },
): SqlTask {
  const [key, now] = [threadKey(agent, thread), Date.now()];
  yield* run`delete from overruns where lease_end < ${now} or (thread_key = ${key} and id = ${id})`;
  if (ms === 0) yield* countEffect(agent);
  else yield* run`insert into overruns (thread_key, id, lease_end) values (${key}, ${id}, ${now + ms})`;
}
