// The ways to run a graph. Each makes a model's client take another path, and build another kind of message.

async function drain(stream) {
  for await (const _ of await stream);
}

const RUNS = {
  invoke: (graph, input, config) => graph.invoke(input, config),
  stream: (graph, input, config) => drain(graph.stream(input, { ...config, streamMode: "messages" })),
  async v3(graph, input, config) {
    const run = await graph.streamEvents(input, { ...config, version: "v3" });
    await Promise.all([drain(run), run.output]);
  },
};
export const MODES = Object.keys(RUNS);

/** Runs a graph that has a checkpointer. Gives its state, with the values of its interrupts as `pauses`. */
export async function runIn(mode, graph, input, config) {
  await RUNS[mode](graph, input, config);
  const { values, tasks } = await graph.getState(config);
  return { ...values, pauses: tasks.flatMap(({ interrupts }) => interrupts.map(({ value }) => value)) };
}
