/** An index of the log, with a row for each call. It can always be built again from the log. */
export const ACTIVITY_TABLES: readonly string[] = [
  // Narrow, and with numbers in place of names, so that a million rows can be scanned for any mix of filters.
  `create table activity (
    id text primary key, at bigint not null, agent bigint not null, thread bigint not null, user_id bigint,
    tool bigint not null, state integer not null, rule bigint, approvers text, until bigint)`,
  "create index activity_by_time on activity (at, id, state, rule, agent, user_id, tool, approvers)",
  "create index activity_by_tool on activity (tool, at, state, rule, agent, user_id, approvers)",
  "create index activity_by_thread on activity (thread, at, id)",
  "create index activity_by_lapse on activity (until) where until is not null",
  "create table activity_notes (id text primary key, noted text not null)",
  "create table activity_cursors (writer text primary key, seq bigint not null)",
];
