/** Each holds only the rows that are still to be pruned, so a sweep never reads the tombstones. */
export const RETENTION_INDEXES: readonly string[] = [
  "create index claims_to_prune on claims (deadline) where result is not null or parsed is not null",
  "create index requests_to_prune on requests (expires_at) where input_hash <> ''",
  "create index usage_to_prune on usage (needed_until) where needed_until is not null",
];

/** `at` is when a row last changed, and null once it has nothing left to prune. Older rows count from the upgrade. */
export const RETENTION_COLUMNS: readonly string[] = [
  `alter table marks add column at bigint default ${Date.now()}`,
  `alter table budget_steps add column at bigint default ${Date.now()}`,
  "alter table budget_accounts add column at bigint",
  ...["marks", "budget_steps", "budget_accounts"].map(
    (table) => `create index ${table}_to_prune on ${table} (at) where at is not null`,
  ),
];
