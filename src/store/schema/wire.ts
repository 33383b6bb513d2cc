import { run, type SqlTask } from "../sql.js";

export const WIRE_TABLES: readonly string[] = [
  `create table wire_challenges (
    challenge text primary key, purpose text not null, body text not null, expires_at bigint not null)`,
  "create index wire_challenges_by_expiry on wire_challenges (expires_at)",
  `create table wire_signals (
    id text primary key, body text not null, agent text, delegation text, passkey text,
    consumed_at bigint, expires_at bigint not null)`,
  "create index wire_signals_by_expiry on wire_signals (expires_at)",
];

/** How long a late verify is still told that its challenge expired, and not that it is unknown. */
const LATE_MS = 600_000;

/** Drops the signals whose artifacts expired before `before`, and the challenges that nobody answered. */
export function* pruneWire(before: number): SqlTask {
  yield* run`delete from wire_challenges where expires_at < ${Math.max(before, Date.now() - LATE_MS)}`;
  yield* run`delete from wire_signals where expires_at < ${before}`;
}
