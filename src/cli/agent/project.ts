import { existsSync } from "node:fs";
import { threadColumn } from "../../audit/chain.js";
import { threadKey } from "../../service/ledger/marks.js";
import { openCore } from "../../service/open.js";
import { homeFiles, isDefaultHome } from "../../store/home.js";
import { readKeyFile } from "../../store/key-file.js";
import type { Project } from "../../store/project.js";
import { all, first, type SqlTask } from "../../store/sql.js";

function* hasServed(agent: string, thread: string): SqlTask<boolean> {
  const key = threadKey(agent, thread);
  const kept = yield* first`select 1 from marks where thread_key = ${key}
    union all select 1 from budget_steps where thread_key = ${key}`;
  if (kept) return true;
  const records = yield* all<{ body: string }>`select body from audit_records
    where thread = ${threadColumn(thread)} order by at limit 1`;
  return records.some(({ body }) => JSON.parse(body).agent === agent);
}

/**
 * In the default home the agent goes by its folder, since it can edit a package's name.
 * A thread that began under the home's first agent stays there, with its approvals, mark and costs.
 */
export async function projectOf(home: string, folder: string, thread?: string): Promise<Project | undefined> {
  if (!isDefaultHome()) return undefined;
  const own: Project = { by: "coding", value: folder };
  const { agentKey } = homeFiles(home);
  const agent = thread && existsSync(agentKey) && readKeyFile(agentKey).agentId;
  if (!agent) return own;
  const core = await openCore({ home });
  return (await core.database.read(hasServed(agent, thread)).finally(() => core.close())) ? undefined : own;
}
