// What callseal reads from a thread's checkpoints, and notes there. Each note has a namespace of its own, as a
// subgraph does, so the graph's state and history do not show it, and deleting the thread deletes it.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import {
  type BaseCheckpointSaver,
  type CheckpointTuple,
  emptyCheckpoint,
  type Interrupt,
} from "@langchain/langgraph";
import { sha256 } from "#crypto";
import type { Checkpoints } from "../gate/call.js";
import type { Gate } from "../gate/gate.js";
import { runningTool } from "../gate/run/caller.js";
import {
  type Config,
  checkpointerOf,
  checkpointsAround,
  lifetimeOf,
  namespaceOf,
  nodesOf,
  PENDING,
  taskIdOf,
} from "./internals.js";
import { hasThreadId, isInTool, type Step } from "./step.js";

const MAX_SAVING_MS = 2000;
const POLL_MS = 5;

export function addressOf(
  config: Config,
  checkpoint_ns: string,
  checkpoint_id?: string,
): NonNullable<Config> {
  return { ...config, configurable: { ...config?.configurable, checkpoint_ns, checkpoint_id } };
}

async function ledgersAt(saver: BaseCheckpointSaver, at: NonNullable<Config>): Promise<string[]> {
  const notes: (CheckpointTuple | undefined)[] = [];
  try {
    for await (const note of saver.list(at)) notes.push(note);
  } catch {
    // A graph runs without `list`, so a checkpointer may leave it out.
    notes.push(await saver.getTuple(at));
  }
  return notes.flatMap((note) => Object(note?.metadata).callseal_ledger ?? []);
}

/** Older than any checkpoint's, so that a note is never taken for the thread's newest. */
export const noteIdOf = (name: string): string =>
  `00000000-0000-6000-8000-${Buffer.from(sha256(name), "base64url").toString("hex", 0, 6)}`;

export async function putNote(
  saver: BaseCheckpointSaver,
  at: NonNullable<Config>,
  name: string,
  facts: object = {},
): Promise<void> {
  const metadata = { source: "update" as const, step: -1, parents: {}, ...facts };
  await saver.put(at, { ...emptyCheckpoint(), id: noteIdOf(name) }, metadata, {});
}

/** Writing comes before the last look, so of two ledgers that race, at least one sees the other. */
async function addLedger(
  saver: BaseCheckpointSaver,
  at: NonNullable<Config>,
  own: string,
): Promise<string[]> {
  await putNote(saver, at, own, { callseal_ledger: own });
  return ledgersAt(saver, at);
}

export function checkpointsOf(
  step: Pick<Step, "config" | "thread" | "run" | "caller">,
): Checkpoints | undefined {
  const { config, thread, run } = step;
  const saver = checkpointerOf(config);
  if (!saver) return undefined;
  const namespace = String(namespaceOf(config));
  const look = async (place: string, own: string | undefined): Promise<string[]> => {
    const at = addressOf(config, `callseal:${sha256(place)}`);
    const noted = await ledgersAt(saver, at);
    return noted.length > 0 || own === undefined ? noted : addLedger(saver, at, own);
  };
  return {
    // One node runs all of an agent's tools, so a graph inside one is known by that very call.
    node: isInTool(step) ? namespace.replace(/:[^|]*$/, "") : nodesOf(namespace),
    isNested: namespace.includes("|"),
    position: checkpointsAround(config).find((each) => each.namespace === "")?.id,
    ledgersAt(place, own) {
      // Each place is looked up once in a run.
      const key = JSON.stringify([thread, place, own]);
      const found =
        run.ledgers.get(key) ??
        look(place, own).catch((error: unknown) => {
          run.ledgers.delete(key);
          throw error;
        });
      run.ledgers.set(key, found);
      return found;
    },
  };
}

const runsThatLooked = new WeakMap<Gate, WeakSet<object>>();

/** Call it when a model is about to answer. It looks once in a run, and a failure stops nothing: the request expires. */
export async function withdrawLeftBehind(gate: Gate, config: Config): Promise<void> {
  const [run, caller] = [lifetimeOf.run(config), runningTool()];
  const looked = runsThatLooked.get(gate) ?? new WeakSet();
  runsThatLooked.set(gate, looked);
  // A subagent's turn says nothing of its caller's other calls.
  if (!run || looked.has(run) || !hasThreadId(config) || isInTool({ config, caller })) return;
  looked.add(run);
  const thread = String(config?.configurable?.thread_id).toWellFormed();
  const step = { config, thread, caller, run: { id: undefined, ledgers: new Map() } };
  await gate.noteMovedOn(thread, checkpointsOf(step)).catch(() => {});
}

/** A graph saves a checkpoint while its next step runs. Undefined for one that it does not save here. */
async function whenSaved(
  saver: BaseCheckpointSaver,
  at: NonNullable<Config>,
  isWhole: (saved: CheckpointTuple) => boolean = () => true,
): Promise<CheckpointTuple | undefined> {
  for (const deadline = performance.now() + MAX_SAVING_MS; ; await sleep(POLL_MS)) {
    const saved = await saver.getTuple(at);
    if ((saved && isWhole(saved)) || performance.now() > deadline) return saved;
  }
}

function pendingIn(saved: CheckpointTuple | undefined, task: string | undefined, channel: string): unknown[] {
  return (saved?.pendingWrites ?? []).flatMap(([by, to, value]) =>
    by === task && to === channel ? [value] : [],
  );
}

const ownCheckpoint = (config: Config): { namespace: string; id: string } | undefined =>
  checkpointsAround(config).sort((a, b) => b.namespace.length - a.namespace.length)[0];

/** What a checkpoint holds of one of its tasks. */
export interface SavedTask {
  /** Those with which it last paused. They stay after it has ended. */
  interrupts: Interrupt[];
  /** The resume values that it has taken. */
  answers: unknown[];
  /** What it wrote when it ended. */
  outputs: unknown[];
  /** A resume has changed the turn's calls, so its interrupts may be about another call. */
  isOutdated?: boolean;
}

/** By task id. */
export type SavedTasks = ReadonlyMap<string, SavedTask>;

export function tasksIn(saved: CheckpointTuple | undefined): SavedTasks {
  const tasks = new Map<string, SavedTask>();
  for (const [id, channel, value] of saved?.pendingWrites ?? []) {
    const task = tasks.get(id) ?? { interrupts: [], answers: [], outputs: [] };
    tasks.set(id, task);
    if (channel === PENDING.interrupt) task.interrupts.push(...([value].flat() as Interrupt[]));
    else if (channel === PENDING.resume) task.answers.push(...[value].flat());
    else if (channel !== PENDING.error) task.outputs.push(value);
  }
  return tasks;
}

/** The tasks of this one's step, as they were when the run began. */
export async function savedTasks({ run }: Step, config: Config): Promise<SavedTasks> {
  const [own, saver] = [ownCheckpoint(config), checkpointerOf(config)];
  if (!own || !saver) return new Map();
  run.resumedFrom ??= new Map();
  const tasks =
    run.resumedFrom.get(own.id) ?? saver.getTuple(addressOf(config, own.namespace, own.id)).then(tasksIn);
  run.resumedFrom.set(own.id, tasks);
  return tasks;
}

/** For each checkpointer, the checkpoints whose resume value is spent but not yet saved. */
const unsaved = new WeakMap<BaseCheckpointSaver, Set<string>>();
/** For an interrupt that is saved already, the checkpoint and task that have it. */
const savedFor = new WeakMap<object, string>();

/** LangGraph has no hook between a task's end and its write, so only the checkpointer can leave one out. */
function filterWrites(saver: BaseCheckpointSaver): Set<string> {
  const known = unsaved.get(saver);
  if (known) return known;
  const spent = new Set<string>();
  unsaved.set(saver, spent);
  const { putWrites } = saver;
  saver.putWrites = function (this: BaseCheckpointSaver, at, writes, task, ...rest) {
    const checkpoint = at.configurable?.checkpoint_id;
    const isSpent = task === PENDING.anyTask && spent.delete(checkpoint);
    const isSaved = (value: unknown): boolean =>
      savedFor.get([value].flat()[0] as object) === `${checkpoint} ${task}`;
    const kept = writes.filter(([channel, value]) =>
      channel === PENDING.interrupt ? !isSaved(value) : !(isSpent && channel === PENDING.resume),
    );
    return kept.length > 0 ? putWrites.call(this, at, kept, task, ...rest) : Promise.resolve();
  };
  return spent;
}

/** The task is about to pause with the very `interrupts` that it was saved with, which LangGraph would write again. */
export function skipRewrite({ caller }: Step, config: Config, interrupts: readonly Interrupt[]): void {
  const [saver, task] = [checkpointerOf(config), taskIdOf(config)];
  // A graph inside a tool may have a stand-in for the checkpointer, which lasts only for that call.
  if (!saver || !task || caller) return;
  for (const each of interrupts) savedFor.set(each, `${ownCheckpoint(config)?.id} ${task}`);
  filterWrites(saver);
}

/**
 * A resume value that names no interrupt is saved with the checkpoint of each graph around the task, and LangGraph
 * offers it again at every later wake-up. This blanks it, once LangGraph's own write has landed.
 */
export async function spendResumeValue({ run }: Step, config: Config, value: unknown): Promise<void> {
  const saver = checkpointerOf(config);
  if (!saver) return;
  if (Object(config).durability === "exit") {
    // The value is saved after every task has ended.
    for (const { id } of checkpointsAround(config)) filterWrites(saver).add(id);
    return;
  }
  const holdsIt = (saved: CheckpointTuple): boolean =>
    pendingIn(saved, PENDING.anyTask, PENDING.resume).some((each) => isDeepStrictEqual(each, value));
  run.spent ??= new Map();
  for (const { namespace, id } of checkpointsAround(config)) {
    const at = addressOf(config, namespace, id);
    const blank = (): Promise<void> => saver.putWrites(at, [[PENDING.resume, undefined]], PENDING.anyTask);
    if (!run.spent.has(id)) run.spent.set(id, whenSaved(saver, at, holdsIt).then(blank));
    await run.spent.get(id);
  }
}

/** Tells one visit to a task's node from the next. Every replay of one visit gets the same answer. */
export async function visitOf(config: Config): Promise<unknown[]> {
  const saver = checkpointerOf(config);
  if (!saver || Object(config).durability === "exit") return [];
  return Promise.all(
    checkpointsAround(config).map(async ({ namespace, id, node }) => {
      const seen = (await whenSaved(saver, addressOf(config, namespace, id)))?.checkpoint.versions_seen[node];
      return Object.entries(seen ?? {}).sort();
    }),
  );
}
