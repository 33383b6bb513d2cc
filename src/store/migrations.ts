import { CallsealError } from "../errors.js";
import { ACTIVITY_TABLES } from "./schema/activity.js";
import { AUDIT_PAGE_TABLES, AUDIT_TABLES, SHARED_ARGS } from "./schema/audit.js";
import {
  ANSWER_COLUMNS,
  ANSWER_TIMES,
  CALL_TABLES,
  EFFECT_TABLES,
  OVERRUN_TABLES,
  REQUEST_COLUMNS,
  SEEN_TABLES,
  USER_COLUMNS,
  WEBHOOK_TABLES,
} from "./schema/calls.js";
import { RETENTION_COLUMNS, RETENTION_INDEXES } from "./schema/retention.js";
import { GROUP_TABLES, INVITATION_COLUMNS, TEAM_TABLES } from "./schema/team.js";
import { WIRE_TABLES } from "./schema/wire.js";
import { first, run, type SqlTask } from "./sql.js";

/** Each entry takes the database one version up. A released entry is never edited. Times are epoch milliseconds. */
const MIGRATIONS: readonly (readonly string[])[] = [
  [...TEAM_TABLES, ...CALL_TABLES, ...AUDIT_TABLES, ...WIRE_TABLES, ...RETENTION_INDEXES],
  [
    ...AUDIT_PAGE_TABLES,
    ...OVERRUN_TABLES,
    ...SEEN_TABLES,
    ...USER_COLUMNS,
    ...REQUEST_COLUMNS,
    ...WEBHOOK_TABLES,
    ...GROUP_TABLES,
    ...INVITATION_COLUMNS,
    ...RETENTION_COLUMNS,
    ...ANSWER_COLUMNS,
    ...ACTIVITY_TABLES,
  ],
  [...ANSWER_TIMES, ...EFFECT_TABLES, ...SHARED_ARGS],
];

export function* migrate(): SqlTask {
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
