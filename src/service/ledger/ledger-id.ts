// A ledger is one agent's rows in one database. Keys cannot name it: they may be mounted beside a fresh disk.
import { randomUUID } from "node:crypto";
import { sha256 } from "#crypto";
import { first, type SqlTask } from "../../store/sql.js";

/** The database's random id. It is made on first use, so this must run in a write. */
export function* databaseId(): SqlTask<string> {
  const row = yield* first<{ value: string }>`insert into settings (name, value)
    values ('database_id', ${randomUUID()})
    on conflict (name) do update set value = settings.value returning value`;
  return String(row?.value);
}

export function ledgerIdOf(database: string, agentId: string): string {
  return sha256(JSON.stringify(["callseal.ledger.v1", database, agentId]));
}
