// Runs a turn's calls side by side in one node, with no graph step of their own. Each can pause by itself, and one
// that has finished is not run again when a sibling resumes.
import { ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import {
  type Command,
  GraphInterrupt,
  isGraphBubbleUp,
  isGraphInterrupt,
  isParentCommand,
  type LangGraphRunnableConfig,
} from "@langchain/langgraph";
import { addressOf, type SavedTasks } from "../checkpoints.js";
import {
  type Config,
  checkpointerOf,
  isResuming,
  namespaceOf,
  reserveNamespace,
  withAmbientConfig,
} from "../internals.js";
import type { Reply } from "../tool/guard.js";
import { copyCommand, ToolOutput } from "../tool/output.js";
import { CallTasks, type Progress } from "./call-tasks.js";
import { isFormerSubgraph, resumeFormerSubgraph } from "./former-subgraph.js";

type Run = (call: ToolCall, position: number, config: Config, tasks?: SavedTasks) => Promise<Reply>;

interface Placed {
  call: ToolCall;
  position: number;
}

type Ended = { position: number } & ({ output: ToolOutput; isNew: boolean } | { error: unknown });

/** A graph inside a tool addresses its parent by namespace, and means the user's graph rather than the call's task. */
function addressToNode(command: Command, node: Config): Command {
  const graph = namespaceOf(node);
  return command.graph?.startsWith(`${graph}|`) ? copyCommand(command, { graph }) : command;
}

/** A hand-off waits, as an output, until the call's siblings have ended. */
async function outputOf(node: Config, reply: Promise<Reply>): Promise<ToolOutput> {
  try {
    return new ToolOutput(await reply);
  } catch (error) {
    if (!isParentCommand(error)) throw error;
    return new ToolOutput(addressToNode(error.command, node), undefined, true);
  }
}

/** A resume may rewrite the model's message, and so put another call in the place of one that finished. */
async function savedOutput(encoded: string, { id }: ToolCall): Promise<ToolOutput | undefined> {
  const output = await ToolOutput.decode(encoded);
  return ToolMessage.isInstance(output.content) && id && output.content.tool_call_id !== id
    ? undefined
    : output;
}

async function mapLimited<Item, Result>(
  items: readonly Item[],
  limit: number,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const [results, queue] = [new Array<Result>(items.length), items.entries()];
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, worker));
  return results;
}

async function progressOf(ended: Ended): Promise<Progress> {
  const { position } = ended;
  if ("output" in ended) return { position, encoded: ended.isNew ? await ended.output.encode() : undefined };
  return { position, interrupts: isGraphInterrupt(ended.error) ? ended.error.interrupts : undefined };
}

/** As among a graph's tasks, a failure comes before a pause, and the pauses travel together. */
function firstOf(errors: unknown[]): unknown {
  const [failures, pauses] = [
    errors.filter((each) => !isGraphBubbleUp(each)),
    errors.filter(isGraphInterrupt),
  ];
  if (failures.length > 0) return failures[0];
  if (pauses.length < 2) return pauses[0] ?? errors[0];
  return new GraphInterrupt(pauses.flatMap(({ interrupts }) => interrupts));
}

async function inFormerSubgraph(
  calls: readonly (ToolCall | undefined)[],
  node: LangGraphRunnableConfig,
  reserved: LangGraphRunnableConfig,
  run: Run,
): Promise<Reply[]> {
  const outputs = new Map<number, ToolOutput>();
  const encoded = await resumeFormerSubgraph(reserved, calls.length, async (position, config) => {
    const call = calls[position];
    const output = call && (await outputOf(node, run(call, position, config)));
    if (output) outputs.set(position, output);
    return output?.encode();
  });
  return Promise.all(
    placed(calls).map(async ({ call, position }) => {
      const stored = encoded[position];
      const output = outputs.get(position) ?? (stored ? await savedOutput(stored, call) : undefined);
      return output ? (output.deliver() as Reply) : run(call, position, node);
    }),
  );
}

const placed = (calls: readonly (ToolCall | undefined)[]): Placed[] =>
  calls.flatMap((call, position) => (call ? [{ call, position }] : []));

/** Skips the gaps in `calls`. They keep the others in the positions that they had before a resume. */
export async function fanOut(
  calls: readonly (ToolCall | undefined)[],
  node: Config,
  run: Run,
): Promise<Reply[]> {
  const saver = checkpointerOf(node);
  if (calls.length < 2 || !node || !saver)
    return Promise.all(placed(calls).map(({ call, position }) => run(call, position, node)));

  const reserved = reserveNamespace(node);
  const namespace = String(namespaceOf(reserved));
  const note = isResuming(node) ? await saver.getTuple(addressOf(node, namespace)) : undefined;
  if (isFormerSubgraph(note)) return inFormerSubgraph(calls, node, reserved, run);

  const tasks = new CallTasks(calls, node, namespace, note);
  const end = async ({ call, position }: Placed): Promise<Ended> => {
    try {
      const stored = tasks.outputAt(position);
      const earlier = stored && (await savedOutput(stored, call));
      if (earlier) return { position, output: earlier, isNew: false };
      const config = tasks.configAt(position);
      const reply = withAmbientConfig(config, () => run(call, position, config, tasks.saved));
      return { position, output: await outputOf(node, reply), isNew: true };
    } catch (error) {
      return { position, error };
    }
  };
  const ended = await mapLimited(placed(calls), node.maxConcurrency || calls.length, end);
  const isDone = ended.every((each) => "output" in each);
  // The node may yet pause after its calls, and a note that still showed them as paused would have them ask again.
  if (note || !isDone) await tasks.save(saver, await Promise.all(ended.map(progressOf)));
  if (isDone) return ended.map(({ output }) => output.deliver() as Reply);
  throw firstOf(ended.flatMap((each) => ("error" in each ? [each.error] : [])));
}
