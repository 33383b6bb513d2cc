import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { ask, auditLog, CLI, codes, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const ODD = 'x"\n  evil: {risk: read} #\u001b[2J\u202ee\u0301';

function project(files = {}) {
  const cwd = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const run = (...args) => spawnSync(process.execPath, [CLI, ...args], { cwd, encoding: "utf8" });
  return { cwd, run, read: (name) => readFileSync(join(cwd, name), "utf8") };
}

async function observe(policy, calls, options) {
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  const seal = openSeal(policy, { mode: "observe", ...options });
  const tools = [...new Set(calls.map(([name]) => name))].map((name) => spyTool(name));
  const turns = [calls.map(([name, args]) => ({ name, args }))];
  const state = await WAYS_IN.middleware({ seal, tools, turns }).invoke(ask(), thread());
  const records = (await auditLog(seal)).filter(({ kind }) => kind === "call");
  return { home: seal.home, codes: codes(state), records, warned: stderr.mock.calls.join() };
}

test("observe mode warns, runs what would be stopped, and records that", async () => {
  const tools = {
    pay: { risk: "write", allow: { amount: { max: 5 } } },
    drop: { risk: "destructive" },
    once: { risk: "read", limits: [{ calls: 1, per: "thread" }] },
  };
  const calls = ["pay", "drop", "other", "once", "once"].map((name, n) => [name, { amount: 9 + n }]);
  const { codes, records, warned } = await observe({ tools }, calls);
  expect(warned).toContain("ENFORCES NOTHING");
  expect(codes).toEqual(Array(5).fill("ok"));
  expect(records.flatMap(({ observed }) => observed?.reason ?? []).sort()).toEqual([
    "condition_failed",
    "limit_exceeded",
    "no_policy",
    "passkey_required",
  ]);
});

test("observe mode keeps isolation, redaction and callseal's home", async () => {
  const home = join(scratchFolder(), "home");
  const token = `ghp_${"aB3dE6gH9".repeat(4)}`;
  const calls = [
    ["run", {}],
    ["read_file", { path: join(home, "key") }],
    ["note", { text: token }],
  ];
  const { codes, records } = await observe({ tools: { run: { risk: "code_exec" } } }, calls, { home });
  expect(codes).toEqual(["runner_unavailable", "path_protected", "ok"]);
  expect(JSON.stringify(records)).not.toContain(token);
  expect(() => openSeal({ mode: "observe" })).toThrow(/mode/);
});

test("a learned policy passes the recorded calls and no new tool, folder or host; diff lists changes", async () => {
  const tools = {
    update_order: { risk: "write", allow: { amount: { max: 10 } } },
    send_note: { risk: "write", allow: { text: { maxLength: 900 } } },
  };
  const { cwd, run, read } = project({ "policy.yaml": JSON.stringify({ tools }) });
  mkdirSync(join(cwd, "docs"));
  const calls = [
    ["read_file", { path: "docs/a.md" }],
    ["read_file", { path: "[id] (old)/*/b.md" }],
    ["list_dir", { path: "docs" }],
    ["list_dir", { path: "." }],
    ["fetch_page", { url: "https://example.com/a" }],
    ["update_order", { amount: 5, state: ODD, items: [{ count: 1 }] }],
    ["update_order", { amount: 50, state: "paid", items: [{ count: 3 }], note: "late" }],
    ["read_file", { path: "orders/1042/a.md" }],
    ["send_note", { text: "long ".repeat(100) }],
  ];
  const { home } = await observe({ tools: {} }, calls);
  expect(run("policy", "learn", "--home", home).stdout).toContain("passes 9 of the 9");
  expect(read("policy.learned.yaml")).not.toContain("\u202e");
  const seal = openSeal(join(cwd, "policy.learned.yaml"));
  for (const call of calls) expect(["allow", "agent"]).toContain(seal.check(...call).verdict);
  const order = calls[6][1];
  for (const [reason, ...call] of [
    ["no_policy", "delete_file", {}],
    ["condition_failed", "read_file", { path: "private/a.md" }],
    ["condition_failed", "read_file", { path: "[id] (old)/new/b.md" }],
    ["condition_failed", "list_dir", { path: "private" }],
    ["domain_not_allowed", "fetch_page", { url: "https://example.org/a" }],
  ])
    expect(seal.check(...call)).toMatchObject({ verdict: "deny", reason });
  for (const [verdict, change] of [
    ["agent", { amount: 51, state: "void" }],
    ["passkey", { amount: 501 }],
    ["passkey", { amount: -1 }],
    ["passkey", { items: [{ count: 21 }] }],
  ])
    expect(seal.check("update_order", { ...order, ...change }).verdict).toBe(verdict);
  expect(seal.check("read_file", { path: "orders/2077/b.md" }).verdict).toBe("allow");

  const { stdout } = run("policy", "diff", "--home", home);
  expect(stdout).toContain("Calls: 9. Unchanged: 7.");
  expect(stdout).toContain("1 × update_order: deny -> agent");
  expect(stdout).toMatch(/exactly: 1\.\n {2}1 × send_note/);
  expect(stdout).not.toContain("\u202e");
});

test("a host that looks like a wildcard is not learned, and learn says so", async () => {
  const { cwd, run } = project();
  const { home } = await observe({ tools: {} }, [["fetch_page", { url: "https://*.example.com/" }]]);
  expect(run("policy", "learn", "--home", home).stdout).toContain("1 × fetch_page: domain_not_allowed");
  const seal = openSeal(join(cwd, "policy.learned.yaml"));
  expect(seal.check("fetch_page", { url: "https://a.example.com/" }).verdict).toBe("deny");
});

test("init drafts from a module, keeps its text as text, and never overwrites", () => {
  const tools = new URL("../../node_modules/@langchain/core/dist/tools/index.js", import.meta.url);
  const { cwd, run, read } = project({
    "tools.mjs": `import { tool } from "${tools}";
      const schema = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
      const odd = ${JSON.stringify(ODD)};
      export default ["read_file", odd].map((name) => tool(() => "", { name, description: odd, schema }));`,
  });
  expect(run("init", "tools.mjs").status).toBe(0);
  const draft = read("policy.yaml");
  expect(draft).not.toContain("\u001b");
  const seal = openSeal(join(cwd, "policy.yaml"));
  expect(seal.check("read_file", { path: "../a" }).reason).toBe("path_outside_workspace");
  expect(seal.check("evil", {}).reason).toBe("no_policy");
  expect(run("init", "tools.mjs").stderr).toContain("already exists");
  expect(read("policy.yaml")).toBe(draft);
});

test("init drafts from an MCP server", () => {
  const { cwd, run } = project();
  const server = "../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";
  const command = [process.execPath, fileURLToPath(new URL(server, import.meta.url)), cwd];
  expect(run("init", "--mcp", "files", "--", ...command).status).toBe(0);
  const seal = openSeal(join(cwd, "policy.yaml"));
  expect(seal.check("files_read_text_file", { path: "a" }).verdict).toBe("allow");
});

test("check lints and runs the examples, and explain says why", () => {
  const policy = (verdict) => `tools:
  post: { risk: write }
  pay: { risk: write, allow: { n: { max: 5 } }, examples: [{ args: { n: 9 }, verdict: ${verdict} }] }`;
  const { run } = project({ "policy.yaml": policy("deny"), "bad.yaml": policy("agent") });
  expect(run("policy", "check").stdout).toMatch(/:2: post: It has side.*\n.*passed: 1\. Warnings: 1/);
  expect(run("policy", "check", "bad.yaml")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/expects/),
  });
  expect(run("policy", "explain", "pay", '{"n":9}').stdout).toMatch(
    /^deny \(condition_failed\)\n.*at most 5/,
  );
  expect(run("policy", "explain", "pay", "n=9").stderr).toContain("must be a JSON object");
});
