// Version 0.1 ran a node's calls as the tasks of a subgraph. A turn that it left unfinished carries on in that
// subgraph, whose checkpoints hold the calls' results and answers. Its names are stored: they cannot change.
import {
  Annotation,
  type CheckpointTuple,
  type LangGraphRunnableConfig,
  Send,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { shareTaskInput, withAmbientConfig } from "../internals.js";

/** Gives the call's encoded output. */
type Job = (position: number, config: LangGraphRunnableConfig) => Promise<string | undefined>;

const State = Annotation.Root({
  count: Annotation<number>,
  encoded: Annotation<Record<number, string | null>>({
    reducer: (done, more) => ({ ...done, ...more }),
    default: () => ({}),
  }),
});

/** Not by `encoded`: some checkpointers keep no value for a channel until a task has written to it. */
export const isFormerSubgraph = (saved: CheckpointTuple | undefined): boolean =>
  saved?.checkpoint.channel_versions.count !== undefined;

/** Gives each call's encoded output, by position. */
export async function resumeFormerSubgraph(
  node: LangGraphRunnableConfig,
  count: number,
  job: Job,
): Promise<Record<number, string | null>> {
  const graph = new StateGraph(State)
    .addNode("call", async ({ position }: { position: number }, config: LangGraphRunnableConfig) => {
      // A tool that calls getCurrentTaskInput() expects the user's state, not this graph's.
      shareTaskInput(node, config);
      // Streams place an event by its metadata, and leave out those of a subgraph.
      const asNode = { ...config, metadata: node.metadata, callbacks: node.callbacks };
      return { encoded: { [position]: (await job(position, asNode)) ?? null } };
    })
    .addConditionalEdges(START, (state) =>
      Array.from({ length: state.count }, (_, position) => new Send("call", { position })),
    )
    .compile({ name: "callseal_tools" });
  // Older versions of LangGraph run finished tasks again if `checkpoint_id` is there at all, even with no value.
  const { checkpoint_id: _, ...configurable } = node.configurable ?? {};
  const config = { ...node, configurable };
  return (await withAmbientConfig(config, () => graph.invoke({ count }, config))).encoded;
}
