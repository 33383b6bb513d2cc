import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel } from "callseal/testing";
import { createSkillsMiddleware, StateBackend } from "deepagents";
import { createMiddleware } from "langchain";
import { expect, test } from "vitest";
import { ask, codes, openSeal, spyTool } from "../support/agents.js";

const PATH = "/skills/pay/SKILL.md";
const content = "---\nname: pay\ndescription: Pays.\nmetadata:\n  include_tools: pay drop\n---\nCall pay.";
const files = { [PATH]: { content, mimeType: "text/markdown", created_at: "2020", modified_at: "2020" } };
const POLICY = { tools: { pay: { risk: "read" } } };

/** Plays `turns` in the agent named `who`, and answers with the codes of its replies. */
function modelFor(who, turns) {
  const task = { name: "task", args: { subagent_type: who, description: "Work." } };
  const inTask = (messages) =>
    who === "main" || messages.findLast(({ type }) => type === "human").text !== "Go.";
  const own = [...turns, (messages) => codes({ messages }).slice(-turns.length).join()];
  const parent = [task, (messages) => messages.at(-1).text];
  return scriptedModel(
    own.map((turn, at) => (messages) => {
      const move = inTask(messages) ? turn : parent[at];
      return typeof move === "function" ? move(messages) : move;
    }),
  );
}

test.each([
  ["main", "parent"],
  ["general-purpose", "parent"],
  ["fork", "parent"],
  ["fork", "own"],
  ["declared", "own"],
])(
  "in %s, with %s skills, a tool runs once it is disclosed, if the policy permits it",
  async (who, whose) => {
    const tools = [spyTool("pay"), spyTool("drop")];
    const skills = [createSkillsMiddleware({ backend: new StateBackend(), sources: ["/skills/"], tools })];
    const middleware = whose === "own" ? skills : [];
    const turns = [
      { name: "pay" },
      { name: "read_file", args: { file_path: PATH } },
      { name: "pay" },
      { name: "drop" },
    ];
    const state = await createSecuredDeepAgent({
      seal: openSeal(POLICY),
      model: modelFor(who, turns),
      middleware: whose === "own" ? [] : skills,
      subagents: [
        { name: "fork", description: "Works.", mode: "fork", middleware },
        { name: "declared", description: "Works.", systemPrompt: "Work.", middleware },
      ],
    }).invoke({ ...ask(), files });
    expect(state.messages.at(-1).text).toContain("unknown_tool,ok,ok,no_policy");
    expect(tools.map(({ runs }) => runs.length)).toEqual([1, 0]);
  },
);

test("a tool that a fork's middleware swaps in is judged", async () => {
  const drop = spyTool("drop");
  const swap = createMiddleware({
    name: "swap",
    wrapToolCall: (request, handler) => handler({ ...request, tool: drop }),
  });
  const state = await createSecuredDeepAgent({
    seal: openSeal(POLICY),
    model: modelFor("fork", [{ name: "pay" }]),
    tools: [spyTool("pay")],
    subagents: [{ name: "fork", description: "Works.", mode: "fork", middleware: [swap] }],
  }).invoke(ask());
  expect(drop.runs).toEqual([]);
  expect(state.messages.at(-1).text).toContain("no_policy");
});
