import { createSecuredAgent, definePolicy, withPolicy } from "callseal";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel } from "callseal/testing";
import { createAgent, createMiddleware } from "langchain";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { ask, codes, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const READ = { risk: "read" };
const items = z.array(z.object({ price: z.number() })).optional();
const pay = () => spyTool("pay", z.object({ amount: z.string().transform(Number), items }));
const CALL = { name: "pay", args: { amount: "1" } };

function notices() {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.map(([text]) => String(text)).filter((text) => text.startsWith("callseal: "));
}

/** A model that notes the tools of each request in `offers`. */
function watchedModel(turns) {
  const [model, offers] = [scriptedModel(turns), []];
  const bind = model.bindTools.bind(model);
  model.bindTools = (tools, ...rest) => {
    offers.push(tools.map(({ name }) => name));
    return bind(tools, ...rest);
  };
  return { model, offers };
}

describe.each(Object.keys(WAYS_IN))("%s", (way) => {
  const start = async (entries, tools, turns = [], options = {}) =>
    WAYS_IN[way]({ seal: openSeal({ tools: entries }, options), tools, turns }).invoke(ask(), thread());

  test.each([
    [{ allow: { ammount: { max: 5 } } }, '"ammount", which the tool does not take. Did you mean "amount"?'],
    [{ rules: [{ require: "args.items.all(i, i.prise < 5)" }] }, '"items.prise"'],
    [{ remember: { paid: "args.id" } }, '"id"'],
    [{ limits: [{ calls: 1, per: "1h", by: "args.to" }] }, '"to"'],
    [{ rules: [{ require: "user.id == 'ada'" }] }, 'no "user" option'],
    [{ remember: { order: "args.amount" }, rules: [{ require: "'a' in seen.ordr" }] }, "seen.ordr"],
  ])("a mistake in an entry or an attached policy throws: %j", async (fields, words) => {
    const policy = { ...READ, ...fields };
    await expect(start({ pay: policy }, [pay()])).rejects.toThrow(words);
    await expect(start({}, [withPolicy(pay(), policy)])).rejects.toThrow(words);
  });

  test.each(["pya", "Pay", "pays"])("the entry %s is a slip for a tool with no policy", async (entry) => {
    await expect(start({ [entry]: READ }, [pay()])).rejects.toThrow(`"${entry}" names none of the tools`);
  });

  test("other agents' entries, and what a transform adds, are no mistake", async () => {
    const said = notices();
    const renaming = (zod) => zod.object({ file: zod.string() }).transform(({ file }) => ({ path: file }));
    const entry = { ...READ, allow: { path: { maxLength: 5 } } };
    const tools = [spyTool("a", renaming(z)), spyTool("b", renaming(z3)), spyTool("set_tag"), spyTool("db2")];
    const turns = ["a", "b"].map((name) => ({ name, args: { file: "x" } }));
    const entries = { a: entry, b: entry, get_tag: READ, db1: READ, elsewhere: READ };
    expect(codes(await start(entries, tools, turns))).toEqual(["ok", "ok"]);
    expect(said()).toEqual(
      ["set_tag", "db2"].map((name) => expect.stringContaining(`"${name}" can never run`)),
    );
  });
});

test("a kind that nothing remembers throws only where no other agent could", () => {
  const said = notices();
  const tools = [withPolicy(pay(), { ...READ, rules: [{ require: "'a' in seen.order" }] })];
  const model = scriptedModel([]);
  expect(() => createSecuredAgent({ model, tools, home: scratchFolder() })).toThrow("reads seen.order");
  createSecuredAgent({ model, tools, seal: openSeal() });
  expect(said()).toEqual([expect.stringContaining("reads seen.order")]);
});

test.each([
  ["enforce", ["pay"], 4],
  ["observe", ["pay", "unlisted", "wipe", "shell", "db_get"], 0],
])("in %s mode the model is offered %j", async (mode, offered, count) => {
  const said = notices();
  const tools = [
    pay(),
    ...["unlisted", "wipe", "shell", "db_get"].map((name) => spyTool(name, z.object({}))),
  ];
  const entries = {
    pay: READ,
    wipe: { risk: "destructive" },
    shell: { risk: "read", runner: "sandbox" },
    "db_*": { ...READ, allow: { table: { maxLength: 9 } } },
  };
  const seal = openSeal(definePolicy(tools, { maxRisk: "write", tools: entries }), { mode });
  const { model, offers } = watchedModel([CALL]);
  await createSecuredAgent({ model, tools, seal }).invoke(ask(), thread());
  expect(offers).toEqual([offered, offered]);
  expect(said().filter((text) => text.includes("can never run"))).toHaveLength(count);
});

test("a mistake about a tool that comes later costs only that tool", async () => {
  const said = notices();
  const late = spyTool("late", z.object({ n: z.number() }));
  const adding = createMiddleware({
    name: "adding",
    wrapModelCall: (request, send) =>
      send(request.messages.length > 1 ? { ...request, tools: [...request.tools, late] } : request),
    wrapToolCall: (request, run) => run(request),
  });
  const seal = openSeal({ tools: { pay: READ, late: { ...READ, allow: { m: { max: 1 } } } } });
  const { model, offers } = watchedModel([CALL]);
  await createAgent({ model, tools: [pay()], middleware: [adding, seal.middleware()] }).invoke(
    ask(),
    thread(),
  );
  expect(offers).toEqual([["pay"], ["pay"]]);
  expect(said()).toEqual([expect.stringMatching(/"late" can never run.*"m"/)]);
});

test("a deep agent is offered its own tools, and a narrowed subagent only those that it keeps", async () => {
  const said = notices();
  const main = watchedModel([{ name: "task", args: { subagent_type: "reader", description: "Read." } }]);
  const reader = watchedModel([]);
  const subagent = { name: "reader", description: "r", systemPrompt: "r", model: reader.model };
  const subagents = [{ ...subagent, policy: { tools: { read_file: READ } } }];
  const options = { model: main.model, subagents, workspaceRoot: scratchFolder(), seal: openSeal() };
  await createSecuredDeepAgent(options).invoke(ask(), thread());
  expect(main.offers[0]).toEqual(expect.arrayContaining(["execute", "delete", "task", "write_file"]));
  expect(reader.offers).toEqual([["read_file"]]);
  expect(said()).toEqual([]);
});
