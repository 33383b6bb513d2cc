// Gives each of a node's calls its own graph task. Each then has its own interrupt and its own answers,
// and one that has finished is not run again when a sibling resumes.
import {
  Annotation,
  type Command,
  isParentCommand,
  type LangGraphRunnableConfig,
  Send,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { type Config, checkpointerOf, namespaceOf, shareTaskInput, withAmbientConfig } from "../internals.js";
import type { Reply } from "./guard.js";
import { copyCommand, ToolOutput } from "./output.js";

type Job = (position: number, config: LangGraphRunnableConfig) => Promise<string | null>;

/** Travels in the config because state is checkpointed, and a function cannot be. */
const JOB = "__callseal_job";

const State = Annotation.Root({
  count: Annotation<number>,
  encoded: Annotation<Record<number, string | null>>({
    reducer: (done, more) => ({ ...done, ...more }),
    default: () => ({}),
  }),
});

interface FanOutGraph {
  invoke(input: { count: number }, config: LangGraphRunnableConfig): Promise<typeof State.State>;
}

let graph: FanOutGraph | undefined;

function compileGraph(): FanOutGraph {
  return new StateGraph(State)
    .addNode("call", async ({ position }: { position: number }, config: LangGraphRunnableConfig) => {
      const job: Job = config.configurable?.[JOB];
      return { encoded: { [position]: await job(position, config) } };
    })
    .addConditionalEdges(START, ({ count }) =>
      Array.from({ length: count }, (_, position) => new Send("call", { position })),
    )
    .compile({ name: "callseal_tools" }) as FanOutGraph;
}

/** A graph inside a tool addresses its parent by namespace, and means the user's graph rather than this one. */
function addressToNode(command: Command, nodeConfig: Config): Command {
  const graph = namespaceOf(nodeConfig);
  return command.graph?.startsWith(`${graph}|`) ? copyCommand(command, { graph }) : command;
}

/** Skips the gaps in `items`. They keep the others in the positions that they had before a resume. */
export async function fanOut<Item>(
  items: readonly (Item | undefined)[],
  nodeConfig: Config,
  run: (item: Item, position: number, config: Config) => Promise<Reply>,
): Promise<Reply[]> {
  const present = items.flatMap((item, position) => (item === undefined ? [] : [{ item, position }]));
  if (items.length < 2 || !checkpointerOf(nodeConfig))
    return Promise.all(present.map(({ item, position }) => run(item, position, nodeConfig)));

  const outputs = new Map<number, ToolOutput>();
  const job: Job = async (position, config) => {
    const item = items[position];
    if (item === undefined) return null;
    // A tool that calls getCurrentTaskInput() expects the user's state, not this graph's.
    shareTaskInput(nodeConfig, config);
    // Streams place an event by its metadata, and leave out those of a subgraph.
    const asNode = { ...config, metadata: nodeConfig?.metadata, callbacks: nodeConfig?.callbacks };
    const output = await run(item, position, asNode).then(
      (reply) => new ToolOutput(reply),
      (error: unknown) =>
        isParentCommand(error)
          ? new ToolOutput(addressToNode(error.command, nodeConfig), undefined, true)
          : Promise.reject(error),
    );
    outputs.set(position, output);
    return (await output.encode()) ?? null;
  };
  graph ??= compileGraph();
  // Older versions of LangGraph run finished tasks again if `checkpoint_id` is there at all, even with no value.
  const { checkpoint_id: _, ...inherited } = nodeConfig?.configurable ?? {};
  const config = { ...nodeConfig, configurable: { ...inherited, [JOB]: job } };
  const calls = graph;
  const { encoded } = await withAmbientConfig(config, () => calls.invoke({ count: items.length }, config));

  return Promise.all(
    present.map(async ({ item, position }) => {
      const stored = encoded[position];
      const output = outputs.get(position) ?? (stored ? await ToolOutput.decode(stored) : undefined);
      return output ? (output.deliver() as Reply) : run(item, position, nodeConfig);
    }),
  );
}
