// The ways to run a graph. Each makes a model's client take another path, and build another kind of message.

/** Each gives the run's output. */
const RUNS = {
  invoke: (graph, input, config) => graph.invoke(input, config),
  async stream(graph, input, config) {
    let output;
    const stream = await graph.stream(input, { ...config, streamMode: ["messages", "values"] });
    for await (const [mode, chunk] of stream) if (mode === "values") output = chunk;
    return output;
  },
  async v3(graph, input, config) {
    const run = await graph.streamEvents(input, { ...config, version: "v3" });
    const drain = async () => {
      for await (const _ of run);
    };
    return (await Promise.all([run.output, drain()]))[0];
  },
};
export const MODES = Object.keys(RUNS);

/** Runs a graph that has a checkpointer. Gives its state, with the values of its interrupts as `pauses`. */
export async function runIn(mode, graph, input, config) {
  const output = await RUNS[mode](graph, input, config);
  const { values, tasks } = await graph.getState(config);
  const pauses = tasks.flatMap(({ interrupts }) => interrupts.map(({ value }) => value));
  // No checkpoint holds a structured answer.
  return { ...values, structuredResponse: output?.structuredResponse, pauses };
}
