export const AUDIT_TABLES: readonly string[] = [
  `create table audit_records (
    writer text not null, seq bigint not null, at bigint not null, thread text, body text not null,
    hash text not null, primary key (writer, seq))`,
  "create index audit_records_by_time on audit_records (at, writer, seq)",
  "create index audit_records_by_thread on audit_records (thread, at, writer, seq)",
  `create table audit_heads (
    writer text primary key, seq bigint not null, hash text not null, signature text not null)`,
  `create table audit_cuts (
    writer text primary key, seq bigint not null, hash text not null, signature text not null)`,
];

export const AUDIT_PAGE_TABLES: readonly string[] = [
  `create table audit_pages (
    writer text not null, page bigint not null, start_hash text not null, seq bigint not null, hash text not null,
    threads text not null, mac text not null, primary key (writer, page))`,
];

/** Where `args_id` is set, the row's JSON has that id in place of the arguments. The view puts them back. */
export const SHARED_ARGS: readonly string[] = [
  "create table shared_args (id text primary key, at bigint not null, json text not null)",
  "create index shared_args_by_time on shared_args (at)",
  ...["requests", "claims", "audit_records"].flatMap((table) => [
    `alter table ${table} add column args_id text`,
    `create index ${table}_by_args on ${table} (args_id) where args_id is not null`,
  ]),
  `create view audit_log as select writer, seq, at, thread, hash, case when args_id is null then body
    else coalesce((select replace(body, '"' || id || '"', json) from shared_args where id = args_id), body) end as body
    from audit_records`,
];
