import type { AuditEntry } from "../../audit/events.js";
import { agentOf } from "../../audit/grant-records.js";
import { readLog } from "../../audit/read-log.js";
import { CallsealError } from "../../errors.js";
import type { StoreOptions } from "../../service/open.js";
import { isDefaultHome, resolveHome } from "../../store/home.js";
import { agentIdOf, projectAt } from "../../store/project.js";
import type { Database } from "../../store/sql.js";
import { printable } from "../../visible.js";
import { storeOf } from "../home.js";

export interface LogOptions extends StoreOptions {
  thread?: string;
  agent?: string;
}

/**
 * Whose records a command reads, or undefined for everyone's. The default home's agents are unrelated projects,
 * so where several have records it takes the working folder's, and never mixes them.
 */
export async function chooseAgent(database: Database, options: LogOptions): Promise<string | undefined> {
  if (options.agent !== undefined || !isDefaultHome(options.home) || storeOf(options).database)
    return options.agent;
  const agents = new Set<string | undefined>();
  for await (const { body } of readLog(database, options.thread)) {
    const entry = JSON.parse(body) as AuditEntry;
    if (entry.thread !== undefined) agents.add(agentOf(entry));
  }
  agents.delete(undefined);
  if (agents.size < 2) return undefined;
  const own = await database.read(agentIdOf(resolveHome(), projectAt(process.cwd())));
  if (agents.has(own)) return own;
  const ids = [...agents].map((id) => printable(String(id), 128)).join(", ");
  throw new CallsealError(
    "invalid_option",
    `Several agents have such records. Run this in a project's folder, or choose one with --agent: ${ids}.`,
  );
}
