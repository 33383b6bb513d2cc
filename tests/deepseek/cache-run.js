// A long tool loop through a secured agent against the stand-in, for the tests and the benchmark.
import { tool } from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { createSecuredAgent } from "callseal";
import { deepseekModel, stablePrefix, watchCache } from "callseal/deepseek";
import { z } from "zod";
import { deepseekStandIn } from "../support/deepseek.js";

const promptOf = ({ body }) => JSON.stringify([body.tools, ...body.messages]).slice(0, -1);
const rate = (rows) => rows.reduce((sum, [hit]) => sum + hit, 0) / rows.flat().reduce((a, b) => a + b);

export async function longRun({ home, steps = 50, maxTokens }) {
  const api = await deepseekStandIn((_body, page) =>
    page < steps
      ? { reasoning: `Page ${page} is next. `.repeat(10), calls: [{ name: "read", args: { page } }] }
      : "Done.",
  );
  const schema = z.object({ page: z.number() });
  const agent = createSecuredAgent({
    model: deepseekModel({ baseURL: api.baseURL, apiKey: api.apiKey }),
    systemPrompt: "Read every page.",
    tools: [tool(({ page }) => `A line of page ${page}.\n`.repeat(50), { name: "read", schema })],
    middleware: [stablePrefix({ maxTokens })],
    checkpointer: new MemorySaver(),
    policy: { tools: { read: { risk: "read" } } },
    home,
  });
  const predictions = [];
  try {
    const callbacks = [watchCache((prediction) => predictions.push(prediction))];
    await agent.invoke(
      { messages: "Go." },
      { configurable: { thread_id: "1" }, recursionLimit: 4 * steps, callbacks },
    );
  } finally {
    await agent.seal.close();
    api.close();
  }
  const prompts = api.requests.map(promptOf);
  return {
    requests: prompts.length,
    breaks: [...prompts.keys()].filter((at) => at > 0 && !prompts[at].startsWith(prompts[at - 1])),
    predictedBreaks: [...predictions.keys()].filter((at) => predictions[at].broke),
    simulated: rate(
      api.requests.map(({ usage }) => [usage.prompt_cache_hit_tokens, usage.prompt_cache_miss_tokens]),
    ),
    predicted: rate(predictions.map(({ hitTokens, missTokens }) => [hitTokens, missTokens])),
  };
}
