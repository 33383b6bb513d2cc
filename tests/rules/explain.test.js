import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel } from "callseal/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { ask, auditLog, CLI, codes, openSeal, replies, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { GET, get, REFUND, refund, shop } from "./shop.js";

const ADA = { user: { id: "ada" }, thread: "thread" };
const listed = ({ steps }) => steps.map(({ step, result }) => `${step} ${result}`);

test("explain gives the gate's answer at each step, and changes nothing", async () => {
  let asked = 0;
  const rules = [...REFUND.rules, { require: async () => ++asked > 0 }];
  const { seal, say, refunds } = shop({
    refund: { ...REFUND, rules, limits: [{ calls: 1, per: "thread" }] },
  });
  const explain = (call, options = ADA) => seal.explain(call.name, call.args, options);
  await say([get("A-1")]);

  const good = await explain(refund("A-1", 5));
  expect(good.verdict).toBe("agent");
  expect(listed(good)).toEqual(
    [
      "schema",
      "rules[0]",
      "rules[1]",
      "rules[2]",
      "policy",
      "conversation",
      "destination",
      "runner",
      "limits",
    ].map((step) => `${step} passed`),
  );
  expect(asked).toBe(1);
  const much = await explain(refund("A-1", 51));
  expect(much).toMatchObject({ verdict: "deny", message: "Too much." });
  expect(listed(much).slice(1)).toEqual([
    "rules[0] passed",
    "rules[1] failed",
    "rules[2] passed",
    "policy failed",
  ]);
  const planted = await explain(refund("A-1", 5, "card_eve"));
  expect(planted).toMatchObject({ verdict: "passkey", reason: "untrusted_destination" });
  expect(listed(planted)).toContain("destination failed");
  expect((await explain(refund("A-1", 5), { ...ADA, user: { id: "eve" } })).message).toBe("Not yours.");
  expect(listed(await explain(refund("A-1", 5), {}))).toEqual(["user failed"]);
  expect(listed(await explain(refund("A-1", "much")))).toEqual(["schema failed"]);
  expect((await explain({ name: "other", args: {} })).reason).toBe("no_policy");
  expect((await explain(get("A-1"))).verdict).toBe("allow");
  expect([refunds, await seal.pending()]).toEqual([[], []]);

  expect(await say([refund("A-1", 5)])).toEqual(["ok"]);
  expect((await explain(refund("A-1", 5))).reason).toBe("limit_exceeded");
  const calls = (await auditLog(seal)).filter(({ kind }) => kind === "call");
  expect(calls.map(({ tool }) => tool)).toEqual(["get_order", "refund"]);
});

test("explain sees a thread's budget, and names a bad option", async () => {
  const seal = openSeal({ tools: { look: { risk: "read" } }, budget: { thread: { toolCalls: 1 } } });
  const explain = () => seal.explain("look", {}, { thread: "thread" });
  expect(listed(await explain())).toEqual(expect.arrayContaining(["schema unknown", "budget passed"]));
  const agent = WAYS_IN.toolNode({ seal, tools: [spyTool("look")], turns: [{ name: "look", args: {} }] });
  expect(codes(await agent.invoke(ask(), thread()))).toEqual(["ok"]);
  expect((await explain()).reason).toBe("budget_exceeded");
  await expect(seal.explain("look", {}, { tread: "a" })).rejects.toThrow('Did you mean "thread"?');
  await expect(seal.explain("look", {}, { user: "ada" })).rejects.toThrow('"user" must be');
});

test("check applies the schema of a tool that it is given", () => {
  const pay = spyTool("pay", z.object({ amount: z.number().default(900) }));
  const json = spyTool("pay", { type: "object", properties: { amount: { type: "number" } } });
  const check = (autoApprove, ...call) =>
    openSeal({ tools: { pay: { risk: "write", autoApprove } } }).check(...call);
  const small = (args) => !(args.amount > 500);
  expect(check(small, pay, { amount: 5 }).verdict).toBe("agent");
  expect(check(small, pay, {}).verdict).toBe("passkey");
  expect(check((args) => !(args.ammount > 500), pay, { amount: 900 }).verdict).toBe("passkey");
  for (const tool of [pay, json]) {
    expect(check(small, tool, { amount: "much" }).reason).toBe("invalid_arguments");
    expect(check(small, tool, { fee: 1 }).reason).toBe("undeclared_argument");
  }
});

test("policy explain takes a user and records, and lists the rules", () => {
  const folder = scratchFolder();
  const file = join(folder, "policy.json");
  writeFileSync(file, JSON.stringify({ tools: { get_order: GET, refund: REFUND } }));
  const seen = JSON.stringify({ order: { "A-1": { customer: "ada", left: 4 } } });
  const args = ["refund", JSON.stringify(refund("A-1", 5).args), "--user", "ada", "--seen", seen];
  const command = [CLI, "policy", "explain", ...args, "--policy", file, "--home", folder];
  expect(String(execFileSync(process.execPath, command))).toMatch(
    /^deny .*\nToo much.\npassed rules\[0\]: .*user.id\nfailed rules\[1\]: args.amount/,
  );
});

function deepAgent(turns, entries, options = {}) {
  const root = join(scratchFolder(), "root");
  mkdirSync(join(root, "notes"), { recursive: true });
  for (const name of ["ada", "eve"]) writeFileSync(join(root, "notes", `${name}.txt`), `word of ${name}`);
  const seal = openSeal({ workspaceRoot: root, tools: entries }, { user: () => ({ id: "ada" }) });
  const model = scriptedModel(turns);
  const agent = createSecuredDeepAgent({
    model,
    seal,
    workspaceRoot: root,
    checkpointer: new MemorySaver(),
    ...options,
  });
  return { agent, seal, root };
}

test("check and explain know a deep agent's ready policy", async () => {
  const { seal } = deepAgent([], {});
  expect(seal.check("read_file", { file_path: "/notes/ada.txt" }).verdict).toBe("allow");
  expect(seal.check("read_file", { file_path: "/../outside" }).reason).toBe("path_outside_workspace");
  expect((await seal.explain("delete", { file_path: "/notes" }, ADA)).verdict).toBe("passkey");
});

test("grep, glob and delete judge each file with the call's user and records", async () => {
  const require = async ({ args, user, seen }) =>
    seen.login[user.id].active && !(args.file_path ?? "").endsWith("eve.txt");
  const own = { risk: "write", paths: ["file_path"], rules: [{ require }], afterUntrusted: "allow" };
  const turns = [
    { name: "login", args: { id: "ada" } },
    { name: "grep", args: { pattern: "word", path: "/" } },
    { name: "glob", args: { pattern: "**/*.txt", path: "/" } },
    { name: "delete", args: { file_path: "/notes" } },
  ];
  const entries = {
    login: { risk: "read", remember: { login: "args.id" } },
    read_file: { ...own, risk: "read" },
    glob: { risk: "read", paths: ["path"], rules: [{ require: "!args.path.endsWith(user.id + '.txt')" }] },
    delete: own,
  };
  const { agent, root } = deepAgent(turns, entries, {
    tools: [spyTool("login", undefined, () => ({ active: true }))],
  });
  const [, grep, glob, deleted] = replies(await agent.invoke(ask(), thread())).map(({ text }) => text);
  expect([grep.includes("ada.txt"), grep.includes("eve.txt")]).toEqual([true, false]);
  expect([glob.includes("ada.txt"), glob.includes("eve.txt")]).toEqual([false, true]);
  expect(deleted).toMatch(/Nothing was deleted.*eve.txt/);
  expect(existsSync(join(root, "notes", "ada.txt"))).toBe(true);
});

test("a subagent's own rules read the user, and what its parent remembered", async () => {
  const act = spyTool("act", z.object({ id: z.string() }));
  const calls = ["A-1", "E-1"].map((id) => ({ name: "act", args: { id } }));
  const policy = {
    tools: { act: { risk: "read", rules: [{ require: "seen.order[args.id].customer == user.id" }] } },
  };
  const subagents = [{ name: "s", description: "s", systemPrompt: "s", model: scriptedModel(calls), policy }];
  const tools = [act, spyTool("get_order", z.object({ id: z.string() }), () => ({ customer: "ada" }))];
  const turns = [get("A-1"), { name: "task", args: { subagent_type: "s", description: "Act." } }];
  await deepAgent(turns, { get_order: GET, act: { risk: "read" } }, { tools, subagents }).agent.invoke(
    ask(),
    thread(),
  );
  expect(act.runs).toEqual([{ id: "A-1" }]);
});

test("explain names a runner only for a tool that it has met", async () => {
  const seal = openSeal({ tools: { pay: { risk: "write" } } });
  const runnerOf = async (tool) => (await seal.explain(tool, {})).steps.find(({ step }) => step === "runner");
  expect(await runnerOf("pay")).toMatchObject({ result: "unknown" });
  expect(await runnerOf(spyTool("pay"))).toMatchObject({
    result: "passed",
    message: expect.stringContaining("inProcess"),
  });
});
