import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel } from "callseal/testing";
import { describe, expect, test } from "vitest";
import { billed, MODELS, openDeepSeek, stopOf } from "../budget/parts.js";
import { ask, openSeal, thread } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const SECRET = "correct-horse-battery-staple";
const secrets = { KEY: SECRET };
const sent = ({ requests }) => JSON.stringify(requests.map(({ body }) => body));

/** Past the point at which deepagents summarizes, for a model that reads 20,000 tokens. */
const LONG = Array.from({ length: 41 }, (_, at) => ({
  role: at % 2 ? "assistant" : "user",
  content: `${at === 0 ? SECRET : ""} ${"word ".repeat(400)}`,
}));

describe.each(["ChatDeepSeek", "deepseekModel"])("%s", (name) => {
  async function setUp(budget, more) {
    const api = await openDeepSeek([]);
    const model = MODELS[name](api);
    Object.defineProperty(model, "profile", { value: { maxInputTokens: 20_000 } });
    // A copy for the seal would lose that profile.
    if (model.withRisks) model.withRisks = () => model;
    const [seal, workspaceRoot] = [openSeal({ tools: {}, budget }, { secrets }), scratchFolder()];
    const checkpointer = new MemorySaver();
    const agent = createSecuredDeepAgent({ seal, model, workspaceRoot, checkpointer, ...more });
    return { api, seal, workspaceRoot, agent };
  }

  test("a summary is charged, and neither it nor the saved history holds a secret", async () => {
    const { api, seal, workspaceRoot, agent } = await setUp({ run: { tokens: 200_000, timeMs: 60_000 } });
    const state = await agent.invoke({ messages: LONG }, thread());
    expect(state.messages.at(-1).text).toBe("Done.");
    expect(await seal.cost("thread")).toMatchObject({ requests: 2, tokens: { total: billed(api) } });
    const folder = join(workspaceRoot, "conversation_history");
    for (const text of [sent(api), readFileSync(join(folder, readdirSync(folder)[0]), "utf8")]) {
      expect(text).toContain(seal.handle("KEY"));
      expect(text).not.toContain(SECRET);
    }
  });

  test("a summary that the budget has no room for ends the run, and replaces no history", async () => {
    const { api, agent } = await setUp({ run: { tokens: 5000 } });
    expect(stopOf(await agent.invoke({ messages: LONG }, thread()))).toMatchObject({ kind: "tokens" });
    expect(api.requests).toEqual([]);
    expect((await agent.getState(thread())).values._summarizationEvent).toBeUndefined();
  });

  test("a secret in the agent's memory file reaches the model as its handle", async () => {
    const budget = { run: { tokens: 100_000, timeMs: 60_000 } };
    const { api, seal, workspaceRoot, agent } = await setUp(budget, { memory: ["/AGENTS.md"] });
    writeFileSync(join(workspaceRoot, "AGENTS.md"), `Deploy with ${SECRET}.`);
    await agent.invoke(ask(), thread());
    expect(sent(api)).toContain(`Deploy with ${seal.handle("KEY")}`);
    expect(api.requests[0].body.max_tokens).toBeLessThan(100_000);
  });
});

test.each(["general-purpose", "fork"])(
  "the %s subagent has its parent's summarizer",
  async (subagent_type) => {
    const seen = [];
    const summarizer = {
      name: "SummarizationMiddleware",
      wrapModelCall(request, handler) {
        seen.push(request.messages.at(-1).text);
        return handler(request);
      },
    };
    const task = { name: "task", args: { subagent_type, description: "Work." } };
    await createSecuredDeepAgent({
      seal: openSeal(),
      model: scriptedModel([(messages) => (messages.at(-1).text === "Go." ? task : "Worked.")]),
      middleware: [summarizer],
      subagents: [{ name: "fork", description: "Works.", mode: "fork" }],
    }).invoke(ask());
    expect(seen).toEqual(["Go.", expect.stringMatching(/Work\.$/), "Worked."]);
  },
);
