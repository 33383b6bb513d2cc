import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { openCore, readLog } from "../../dist/internals/service.js";
import { startReplica } from "../support/replica.js";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export const runProgram = promisify(execFile);

const replicas = new Set();
process.once("exit", () => {
  for (const replica of replicas) replica.stop("SIGKILL");
});

/** `callseal serve`, with more of Node's own flags. It does not outlive a soak that fails. */
export async function startService(flags, ...nodeFlags) {
  const replica = await startReplica(flags, { quiet: true, nodeFlags });
  replicas.add(replica);
  return replica;
}

/** Rejects unless `callseal audit verify` accepts the log. Resolves to its entries. */
export async function verifiedLog(store) {
  const flags = Object.entries(store).flatMap(([name, value]) => [`--${name}`, value]);
  await runProgram(process.execPath, [CLI, "audit", "verify", ...flags]);
  const core = await openCore(store);
  const entries = [];
  for await (const { body } of readLog(core.database)) entries.push(JSON.parse(body));
  await core.close();
  return entries;
}

export const intentsIn = (log) => log.flatMap(({ receipt }) => receipt?.intent ?? []);
export const verifiedIntents = async (store) => intentsIn(await verifiedLog(store));
