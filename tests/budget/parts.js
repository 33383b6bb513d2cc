import { ChatDeepSeek } from "@langchain/deepseek";
import { ChatOpenAI } from "@langchain/openai";
import { deepseekModel } from "callseal/deepseek";
import { createAgent } from "langchain";
import { onTestFinished } from "vitest";
import { spyTool, thread } from "../support/agents.js";
import { deepseekStandIn } from "../support/deepseek.js";

export const tools = { look: { risk: "read" }, delegate: { risk: "read" }, drop: { risk: "destructive" } };
export const look = { name: "look" };
export const endless = () => ({ content: "word ".repeat(200), calls: [look] });
export const stopOf = (state) => state.messages.at(-1).response_metadata.callseal;
export const flat = { "deepseek-flash": { usd: { cacheHit: 1, cacheMiss: 10, output: 100 } } };
export const config = (id) => ({ ...thread(id), recursionLimit: 500 });

export async function openDeepSeek(turns) {
  const api = await deepseekStandIn(turns);
  onTestFinished(api.close);
  return api;
}

export function modelOn(api, Client = ChatDeepSeek, fields = {}) {
  const connection = { apiKey: api.apiKey, configuration: { baseURL: api.baseURL }, maxRetries: 0 };
  return new Client({
    model: "deepseek-flash",
    modelKwargs: { thinking: { type: "disabled" } },
    ...connection,
    ...fields,
  });
}
export const agentOn = (seal, model, more) =>
  createAgent({ model, tools: [spyTool("look")], middleware: [seal.middleware()], ...more });
export const billed = (api, of = (usage) => usage.total_tokens) =>
  api.requests.reduce((sum, { usage }) => sum + (usage ? of(usage) : 0), 0);
export const dollars = (usage) =>
  (usage.prompt_cache_hit_tokens + 10 * usage.prompt_cache_miss_tokens + 100 * usage.completion_tokens) / 1e6;

export const MODELS = {
  ChatDeepSeek: (api) => modelOn(api),
  ChatOpenAI: (api) => modelOn(api, ChatOpenAI),
  deepseekModel: ({ apiKey, baseURL }, more) => deepseekModel({ apiKey, baseURL, maxRetries: 0, ...more }),
};
