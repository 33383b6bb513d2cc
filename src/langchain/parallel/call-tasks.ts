// Gives each of a node's calls what LangGraph gives a task: its own interrupt, answers and namespace for subgraphs.
// Nothing is saved until a call pauses or fails. Then one note holds each call's result, or its interrupt.
import { isDeepStrictEqual } from "node:util";
import type { ToolCall } from "@langchain/core/messages/tool";
import type {
  BaseCheckpointSaver,
  CheckpointTuple,
  Interrupt,
  LangGraphRunnableConfig,
} from "@langchain/langgraph";
import { sha256 } from "#crypto";
import { hashOf } from "../call-id.js";
import { addressOf, noteIdOf, putNote, type SavedTasks, tasksIn } from "../checkpoints.js";
import { type InnerTask, innerTask, nextInterruptId, PENDING, resumeMapOf } from "../internals.js";

const OUTPUT = "output";

/** How far a call has come. */
export interface Progress {
  position: number;
  encoded?: string;
  interrupts?: Interrupt[];
}

export class CallTasks {
  readonly saved: SavedTasks;
  readonly #calls: readonly (ToolCall | undefined)[];
  readonly #node: LangGraphRunnableConfig;
  readonly #namespace: string;
  readonly #idPrefix: string;
  readonly #note: CheckpointTuple | undefined;
  /** By position, the answers that a call has taken in this run. */
  readonly #taken = new Map<number, unknown[]>();

  /** `note` is what an earlier run saved in `namespace`. A gap in `calls` is one that has its reply already. */
  constructor(
    calls: readonly (ToolCall | undefined)[],
    node: LangGraphRunnableConfig,
    namespace: string,
    note: CheckpointTuple | undefined,
  ) {
    this.#calls = calls;
    this.#node = node;
    this.#namespace = namespace;
    this.#note = note;
    const hex = Buffer.from(sha256(namespace), "base64url").toString("hex");
    this.#idPrefix = `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-8${hex.slice(15, 18)}-${hex.slice(18, 24)}`;
    this.saved = tasksIn(note);
    if (note && Object(note.metadata).callseal_calls !== this.#hashOfCalls())
      for (const task of this.saved.values()) task.isOutdated = true;
  }

  #hashOfCalls(): string | undefined {
    return hashOf(this.#calls.map((call) => call && [call.id, call.name, call.args]));
  }

  /** A UUID, as some checkpointers demand, that is the same in every resume. */
  #idOf(position: number): string {
    return this.#idPrefix + position.toString(16).padStart(6, "0");
  }

  /** The encoded output of a call that finished in an earlier run. */
  outputAt(position: number): string | undefined {
    return this.saved.get(this.#idOf(position))?.outputs[0] as string | undefined;
  }

  configAt(position: number): LangGraphRunnableConfig {
    const id = this.#idOf(position);
    const task: InnerTask = {
      id,
      // A subagent's calls are named by their namespace, so "call" cannot change.
      namespace: `${this.#namespace}|call:${id}`,
      answers: [...(this.saved.get(id)?.answers ?? [])],
      onTaken: (answers) => this.#taken.set(position, answers),
    };
    const byId = resumeMapOf(this.#node);
    if (Object.keys(byId).length > 0) {
      // As in LangGraph, a resume may name the task's present interrupt or its first.
      const asked = task.answers.length > 0 ? [task, { ...task, answers: [] }] : [task];
      const named = asked.map((each) => nextInterruptId(this.#node, each)).find((each) => each in byId);
      if (named) task.answers.push(byId[named]);
    }
    return innerTask(this.#node, task);
  }

  /** Writes only what has changed. */
  async save(saver: BaseCheckpointSaver, calls: readonly Progress[]): Promise<void> {
    // A call that a resume's update has replied to is no longer paused.
    const replied = this.#calls.flatMap((call, position) => (call ? [] : [{ position, interrupts: [] }]));
    const changes = [...calls, ...replied]
      .map((call) => ({ id: this.#idOf(call.position), writes: this.#writesOf(call) }))
      .filter(({ writes }) => writes.length > 0);
    if (changes.length === 0) return;
    const [node, namespace] = [this.#node, this.#namespace];
    if (!this.#note)
      await putNote(saver, addressOf(node, namespace), namespace, { callseal_calls: this.#hashOfCalls() });
    const at = addressOf(node, namespace, this.#note?.checkpoint.id ?? noteIdOf(namespace));
    await Promise.all(changes.map(({ id, writes }) => saver.putWrites(at, writes, id)));
  }

  #writesOf({ position, encoded, interrupts }: Progress): [string, unknown][] {
    if (encoded !== undefined) return [[OUTPUT, encoded]];
    const before = this.saved.get(this.#idOf(position)) ?? { interrupts: [], answers: [] };
    const [asked, answers] = [interrupts ?? before.interrupts, this.#taken.get(position) ?? before.answers];
    if (isDeepStrictEqual([asked, answers], [before.interrupts, before.answers])) return [];
    // Always both, since some checkpointers replace a task's writes by their place in the list.
    return [
      [PENDING.interrupt, asked],
      [PENDING.resume, answers],
    ];
  }
}
