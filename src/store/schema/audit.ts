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
