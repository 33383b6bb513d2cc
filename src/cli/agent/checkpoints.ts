import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { sha256 } from "#crypto";

/** One file for each folder, so that a call that was signed for one folder cannot be resumed in another. */
export function openCheckpoints(home: string, folder: string): SqliteSaver {
  const threads = join(home, "threads");
  mkdirSync(threads, { recursive: true, mode: 0o700 });
  const file = join(threads, `${sha256(folder)}.db`);
  // SQLite would make the file readable by all. Its journals copy this mode.
  closeSync(openSync(file, "a", 0o600));
  return SqliteSaver.fromConnString(file);
}
