export const CALL_TABLES: readonly string[] = [
  `create table requests (
    id text primary key, call_key text not null unique, agent text not null, intent text not null,
    challenge text not null, input_hash text not null, why text not null, terms text not null,
    status text not null, approvals text not null, expires_at bigint not null, grant_document text, origins text,
    answers integer)`,
  "create index requests_by_status on requests (status, expires_at)",
  `create table claims (
    call_key text primary key, args_hash text not null, challenge text not null, signed_by text not null,
    answers integer not null, state text not null, attempt integer not null, holder text not null,
    deadline bigint not null, claimed_at bigint not null, parsed text, result text,
    grant_id text, grant_use integer)`,
  `create table grants (
    id text primary key, scope text not null, document text not null, approvals text not null,
    calls integer not null, used integer not null, expires_at bigint not null, revoked_at bigint)`,
  "create index grants_by_scope on grants (scope, expires_at)",
  "create table marks (thread_key text primary key, mark text not null, findings text not null, strikes integer not null)",
  "create table marked_memories (item text primary key)",
  `create table usage (
    counter text not null, at bigint not null, total text not null, needed_until bigint, primary key (counter, at))`,
  "create table budget_accounts (account_key text primary key, account text not null)",
  "create table budget_steps (step_key text primary key, thread_key text not null, step text not null, bill text)",
  "create index budget_steps_by_thread on budget_steps (thread_key)",
];

export const OVERRUN_TABLES: readonly string[] = [
  "create table overruns (thread_key text not null, id text not null, lease_end bigint not null, primary key (thread_key, id))",
];

/** The id as JSON, since PostgreSQL's text cannot hold every character. */
export const USER_COLUMNS: readonly string[] = ["alter table claims add column user_id text"];

export const SEEN_TABLES: readonly string[] = [
  `create table seen_scopes (
    scope text primary key, version bigint not null, oldest bigint not null, entries integer not null,
    characters bigint not null)`,
  "create index seen_scopes_by_version on seen_scopes (version)",
  `create table seen (
    id text primary key, scope text not null, kind text not null, name text not null, version bigint not null,
    value text, doubted_by text)`,
  "create index seen_by_version on seen (scope, version)",
];

export const REQUEST_COLUMNS: readonly string[] = [
  "alter table requests add column summary text",
  "alter table requests add column files text",
  "alter table requests add column thread_key text",
  "alter table requests add column paused_at text",
  "alter table requests add column withdrawn integer",
  "create index requests_by_thread on requests (thread_key)",
];

/** Each is JSON. */
export const ANSWER_COLUMNS: readonly string[] = ["confirmation", "reason", "edit", "changes"].map(
  (name) => `alter table requests add column ${name} text`,
);

/** When a request was last answered, so that a poll reads only the latest answers. */
export const ANSWER_TIMES: readonly string[] = [
  "alter table requests add column answered_at bigint",
  "create index requests_by_answer on requests (answered_at) where answered_at is not null",
];

/** In place of `agents.effects`, which every replica of an agent had to wait for. */
export const EFFECT_TABLES: readonly string[] = [
  "create table effects (agent text not null, slot integer not null, count bigint not null, primary key (agent, slot))",
  // The count must never return to a value under which a running agent has cached a read.
  "insert into effects (agent, slot, count) select id, 0, effects from agents",
];

export const WEBHOOK_TABLES: readonly string[] = [
  `create table webhook_messages (
    request text not null, type text not null, outbox text not null, body text, attempts integer not null,
    due_at bigint not null, created_at bigint not null, primary key (request, type))`,
  "create index webhook_messages_by_age on webhook_messages (created_at)",
];
