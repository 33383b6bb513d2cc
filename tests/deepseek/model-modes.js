async function collect(stream) {
  const items = [];
  for await (const item of await stream) items.push(item);
  return items;
}

const streamed = (streamMode) => (agent, input, config) =>
  collect(agent.stream(input, { ...config, streamMode }));
const events = (version) => (agent, input, config) =>
  collect(agent.streamEvents(input, { ...config, version }));

/** Each way to run an agent. They resolve to everything that the caller is shown. */
export const MODES = {
  invoke: (agent, input, config) => agent.invoke(input, config),
  values: streamed("values"),
  updates: streamed("updates"),
  messages: streamed("messages"),
  v2: events("v2"),
  v3: events("v3"),
};
