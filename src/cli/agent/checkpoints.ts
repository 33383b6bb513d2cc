// LangGraph's own SQLite saver requires better-sqlite3 12. On Node 22 and later, which get 13, that is a second
// addon with an install script, for every user of the package.
import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { RunnableConfig } from "@langchain/core/runnables";
import {
  BaseCheckpointSaver,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  type PendingWrite,
  WRITES_IDX_MAP,
} from "@langchain/langgraph-checkpoint";
import { sha256 } from "#crypto";
import { CallsealError } from "../../errors.js";
import { type Connection, connect } from "../../store/sqlite-connection.js";

const VERSION = 1;
const SCHEMA = `
  pragma user_version = ${VERSION};
  create table if not exists checkpoints (
    thread text, space text, id text, parent text, type text, value blob, primary key (thread, space, id));
  create table if not exists writes (
    thread text, space text, checkpoint text, task text, position integer, path text, channel text,
    type text, value blob, primary key (thread, space, checkpoint, task, position))`;

type CheckpointKey = [thread: string, space: string, id: string | null];
type Stored<Columns> = Columns & { type: string; value: Uint8Array };

function keyOf({ configurable = {} }: RunnableConfig): CheckpointKey {
  return [configurable.thread_id, configurable.checkpoint_ns ?? "", configurable.checkpoint_id || null];
}

function configOf(...[thread_id, checkpoint_ns, checkpoint_id]: CheckpointKey): RunnableConfig {
  return { configurable: { thread_id, checkpoint_ns, checkpoint_id } };
}

/** One file for each folder, so that a call that was signed for one folder cannot be resumed in another. */
export class FolderCheckpoints extends BaseCheckpointSaver {
  readonly #connection: Connection;

  constructor(home: string, folder: string) {
    super();
    const threads = join(home, "threads");
    mkdirSync(threads, { recursive: true, mode: 0o700 });
    const file = join(threads, `${sha256(folder)}.db`);
    // SQLite would make the file readable by all. Its journals copy this mode.
    closeSync(openSync(file, "a", 0o600));
    this.#connection = connect(file);
    this.#connection.exec("pragma busy_timeout = 5000");
    const [stored] = this.#connection.prepare("pragma user_version").all() as [{ user_version: number }];
    if (stored.user_version > VERSION) {
      this.#connection.close();
      throw new CallsealError("store_unavailable", `A newer callseal wrote ${file}. Upgrade callseal.`);
    }
    this.#connection.exec(SCHEMA);
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const key = keyOf(config);
    if (key[0] === undefined) return undefined;
    for await (const tuple of this.list(configOf(...key), { limit: 1 })) return tuple;
    return undefined;
  }

  async *list(
    config: RunnableConfig,
    { before = {}, filter = {}, limit = Infinity }: CheckpointListOptions = {},
  ): AsyncGenerator<CheckpointTuple> {
    const [thread, , only] = keyOf(config);
    const tests = Object.entries({
      "thread = ?": thread,
      "space = ?": config.configurable?.checkpoint_ns,
      "id = ?": only,
      "id < ?": keyOf(before)[2],
    }).filter(([, value]) => value !== undefined && value !== null);
    const found = this.#rows<{ thread: string; space: string; id: string }>(
      `select thread, space, id from checkpoints where ${["true", ...tests.map(([test]) => test)].join(" and ")}
       order by id desc`,
      tests.map(([, value]) => value),
    );
    let left = limit;
    for (const row of found) {
      if (left <= 0) return;
      const tuple = await this.#load(row.thread, row.space, row.id);
      if (!isDeepStrictEqual({ ...tuple.metadata, ...filter }, tuple.metadata)) continue;
      left--;
      yield tuple;
    }
  }

  async put(
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
  ): Promise<RunnableConfig> {
    const [thread, space, parent] = keyOf(config);
    const stored = await this.serde.dumpsTyped({ checkpoint, metadata });
    // Each checkpoint repeats the whole conversation, and the agent resumes only from the last. Keeping them
    // all takes 48 MB for 100 calls, and four times that for 200.
    if (Array.isArray(checkpoint.channel_values.messages)) this.#deleteBefore(thread, space, parent);
    this.#connection
      .prepare("insert or replace into checkpoints values (?, ?, ?, ?, ?, ?)")
      .run(thread, space, checkpoint.id, parent, ...stored);
    return configOf(thread, space, checkpoint.id);
  }

  /** A task's first result stands. Its errors, interrupts and resumes have positions below 0, and are replaced. */
  async putWrites(config: RunnableConfig, writes: PendingWrite[], task: string, path = ""): Promise<void> {
    if (writes.length === 0) return;
    const rows = await Promise.all(
      writes.map(async ([channel, value], index) => [
        ...keyOf(config),
        ...[task, WRITES_IDX_MAP[channel] ?? index, path, channel],
        ...(await this.serde.dumpsTyped(value)),
      ]),
    );
    this.#connection
      .prepare(
        `insert into writes values ${rows.map(() => "(?, ?, ?, ?, ?, ?, ?, ?, ?)").join()}
         on conflict do update set type = excluded.type, value = excluded.value where position < 0`,
      )
      .run(...rows.flat());
  }

  async deleteThread(thread: string): Promise<void> {
    this.#connection.prepare("delete from checkpoints where thread = ?").run(thread);
    this.#connection.prepare("delete from writes where thread = ?").run(thread);
  }

  close(): void {
    this.#connection.close();
  }

  #deleteBefore(...key: CheckpointKey): void {
    this.#connection.prepare("delete from checkpoints where thread = ? and space = ? and id < ?").run(...key);
    this.#connection
      .prepare("delete from writes where thread = ? and space = ? and checkpoint < ?")
      .run(...key);
  }

  #rows<Row>(text: string, parameters: unknown[]): Row[] {
    return this.#connection.prepare(text).all(...parameters) as Row[];
  }

  async #load(...key: CheckpointKey): Promise<CheckpointTuple> {
    const [{ parent, type, value }] = this.#rows(
      "select parent, type, value from checkpoints where thread = ? and space = ? and id = ?",
      key,
    ) as [Stored<{ parent: string | null }>];
    const writes = this.#rows<Stored<{ task: string; channel: string }>>(
      `select task, channel, type, value from writes where thread = ? and space = ? and checkpoint = ?
       order by path, task, position`,
      key,
    ).map(async (write): Promise<CheckpointPendingWrite> => {
      return [write.task, write.channel, await this.serde.loadsTyped(write.type, write.value)];
    });
    return {
      ...(await this.serde.loadsTyped(type, value)),
      config: configOf(...key),
      ...(parent !== null && { parentConfig: configOf(key[0], key[1], parent) }),
      pendingWrites: await Promise.all(writes),
    };
  }
}
