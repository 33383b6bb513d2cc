import { existsSync } from "node:fs";
import { CallsealError } from "../errors.js";
import { moveHome } from "../service/move-home.js";
import { checkStoreOptions, openCore } from "../service/open.js";
import { homeFiles, isDefaultHome, resolveHome } from "../store/home.js";
import { type KeyFile, readKeyFile } from "../store/key-file.js";
import { openPostgres } from "../store/postgres.js";
import { agentKeysIn, keyFileOf, projectAt } from "../store/project.js";
import { checkedKey } from "../store/seal-key.js";
import { moveKeyOut } from "../store/service-key.js";
import type { Database } from "../store/sql.js";
import { printable } from "../visible.js";
import { verify } from "./audit/audit.js";

interface MoveOptions {
  home?: string;
  database: string;
  key: string;
  agent?: string;
  name?: string;
}

/** Where the home has several agents, all their records go along, so the user has to choose one. */
async function agentToMove(
  database: Database,
  home: string,
  options: MoveOptions,
): Promise<Required<KeyFile> | undefined> {
  const keys = agentKeysIn(home);
  const chosen = options.agent === undefined ? keys : keys.filter(({ agentId }) => agentId === options.agent);
  if (chosen.length === 1 || (keys.length === 0 && options.agent === undefined)) return chosen[0];
  const file = isDefaultHome(options.home)
    ? await database.read(keyFileOf(home, projectAt(process.cwd())))
    : homeFiles(home).agentKey;
  const own = existsSync(file) ? readKeyFile(file).agentId : undefined;
  const ids = keys.map(
    ({ agentId }) => `${printable(agentId, 128)}${agentId === own ? " (this project's)" : ""}`,
  );
  throw new CallsealError(
    "invalid_option",
    `Choose the agent that moves with --agent. The others' records are copied too. This home has: ${ids.join(", ") || "none"}.`,
  );
}

export async function move(options: MoveOptions): Promise<void> {
  const { database, name } = options;
  const [home, key] = [resolveHome(options.home), checkedKey(options.key)];
  checkStoreOptions({ database });
  const core = await openCore({ home }, { create: false });
  try {
    const agent = await agentToMove(core.database, home, options);
    await moveHome(core, { home, database, key, agent, name });
    console.log(
      `Moved ${agent ? `the agent ${printable(agent.agentId, 128)}` : "the service"}. It no longer runs on ${home}.`,
    );
  } finally {
    await core.close();
  }
  await verify({ database, key });
}

export async function moveKey({ database: url, out }: { database: string; out: string }): Promise<void> {
  checkStoreOptions({ database: url });
  const database = await openPostgres(url, { create: false });
  await moveKeyOut(database, out).finally(() => database.close());
  console.log(`The key is now only in ${out}. Back it up, and give it to every replica with --key.`);
  console.log("Earlier backups of the database still hold it.");
}
