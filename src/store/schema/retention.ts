/** Each holds only the rows that are still to be pruned, so a sweep never reads the tombstones. */
export const RETENTION_INDEXES: readonly string[] = [
  "create index claims_to_prune on claims (deadline) where result is not null or parsed is not null",
  "create index requests_to_prune on requests (expires_at) where input_hash <> ''",
  "create index usage_to_prune on usage (needed_until) where needed_until is not null",
];
