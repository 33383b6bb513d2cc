import { CallsealError } from "../errors.js";
import { first, run, type Work } from "./sql.js";

/** Each entry takes the database one version up. A released entry is never edited. Times are epoch milliseconds. */
const MIGRATIONS: readonly (readonly string[])[] = [
  [
    "create table settings (name text primary key, value text not null)",
    "create table agents (id text primary key, public_key text not null, effects bigint not null default 0)",
    `create table passkeys (
      id text primary key, person text not null, public_key text not null, created_at bigint not null)`,
    "create table invitations (token_hash text primary key, person text not null, expires_at bigint not null)",
    `create table requests (
      id text primary key, call_key text not null unique, agent text not null, intent text not null,
      challenge text not null, input_hash text not null, why text not null, status text not null,
      approvals text not null, expires_at bigint not null)`,
    "create index requests_by_status on requests (status, expires_at)",
    `create table claims (
      call_key text primary key, args_hash text not null, challenge text not null, signed_by text not null,
      answers integer not null, state text not null, attempt integer not null, holder text not null,
      deadline bigint not null, parsed text, result text)`,
    `create table usage (
      counter text not null, at bigint not null, total text not null, primary key (counter, at))`,
    `create table audit_records (
      writer text not null, seq bigint not null, at bigint not null, thread text, body text not null,
      hash text not null, primary key (writer, seq))`,
    "create index audit_records_by_time on audit_records (at, writer, seq)",
    "create index audit_records_by_thread on audit_records (thread, at, writer, seq)",
    `create table audit_heads (
      writer text primary key, seq bigint not null, hash text not null, signature text not null)`,
  ],
];

export function* migrate(): Work {
  yield* run`create table if not exists migrations (version integer primary key, applied_at bigint not null)`;
  const applied = yield* first<{ version: number | null }>`select max(version) as version from migrations`;
  const current = applied?.version ?? 0;
  if (current > MIGRATIONS.length) {
    throw new CallsealError(
      "store_unavailable",
      `The database is at version ${current} and this callseal knows ${MIGRATIONS.length}. Upgrade callseal.`,
    );
  }
  for (const [index, statements] of MIGRATIONS.entries()) {
    if (index < current) continue;
    for (const statement of statements) yield* run([statement]);
    yield* run`insert into migrations (version, applied_at) values (${index + 1}, ${Date.now()})`;
  }
}
