// What the runners' benchmarks share. A contender makes one call, checks its output and gives its time in ms.
import { createAgent, createMiddleware } from "langchain";
import { scriptedModel } from "../../dist/testing/index.js";

const LINE = "order 7: 3 crates, shipped on day 12, see the notes for the rest";
const lines = (count) => ({
  command: `printf '${LINE}\\n%.0s' {1..${count}}`,
  output: `${LINE}\n`.repeat(count),
});

/** The least output, the usual size, and ten times that. The commands start no further program. */
export const OUTPUTS = {
  echo: { command: "echo hi", output: "hi\n" },
  "2 kB": lines(32),
  "20 kB": lines(320),
};

async function timed(work, output) {
  const start = performance.now();
  const result = await work();
  const ms = performance.now() - start;
  const text = result.stdout ?? result.text ?? result;
  if (!text.includes(output)) throw new Error(`The call did not run: ${text.slice(0, 300)}`);
  return { ms, result };
}

export const alone = (work, output) => async () => (await timed(work, output)).ms;

/** One agent turn, of which only the tool call is timed: `middleware` and the tool. */
export function inAgent({ tool, args, middleware = [] }, output) {
  let ms;
  const stopwatch = createMiddleware({
    name: "stopwatch",
    async wrapToolCall(request, handler) {
      const call = await timed(() => handler(request), output);
      ms = call.ms;
      return call.result;
    },
  });
  const model = scriptedModel([{ name: tool.name, args }]);
  const agent = createAgent({ model, tools: [tool], middleware: [stopwatch, ...middleware] });
  return async () => {
    ms = undefined;
    const { messages } = await agent.invoke({ messages: "Go." });
    if (ms === undefined) throw new Error(messages.at(-2).text);
    return ms;
  };
}
