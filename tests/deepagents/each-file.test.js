import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { InMemoryStore, MemorySaver } from "@langchain/langgraph";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel, testApprover } from "callseal/testing";
import { StateBackend, StoreBackend } from "deepagents";
import { describe, expect, test } from "vitest";
import { ask, codes, openSeal, replies, resume, thread } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const FILES = { "/app/secrets/key": "word hidden", "/app/a.txt": "word open", "/build/deep/b.txt": "built" };
const call = (name, args) => ({ name, args });
const grep = call("grep", { pattern: "word" });
const remove = (file_path) => call("delete", { file_path });
const texts = (state) => replies(state).map(({ text }) => text);

async function setUp(place, entries, turns, more) {
  const onDisk = place === "workspace";
  const [workspaceRoot, store] = [scratchFolder(), new InMemoryStore()];
  const outside = { not: { glob: onDisk ? "app/secrets/**" : "/app/secrets/**" } };
  const entry = (risk, field, name = "file_path") => ({
    risk,
    afterUntrusted: "allow",
    ...(onDisk && { paths: [name] }),
    ...(field && { [field]: { [name]: outside } }),
  });
  const files = {};
  for (const [path, content] of Object.entries(FILES)) {
    files[path] = { content, mimeType: "text/plain", created_at: "2020", modified_at: "2020" };
    await store.put(["files"], path, files[path]);
    mkdirSync(dirname(join(workspaceRoot, path)), { recursive: true });
    writeFileSync(join(workspaceRoot, path), content);
  }
  symlinkSync(scratchFolder(), join(workspaceRoot, "build/out"));
  const places = {
    workspace: { workspaceRoot },
    state: {},
    "state object": { backend: new StateBackend() },
    store: { backend: new StoreBackend({ namespace: ["files"], store }) },
  };
  const seal = openSeal({ workspaceRoot, tools: entries(entry) });
  const options = { seal, model: scriptedModel(turns), checkpointer: new MemorySaver(), ...more?.(outside) };
  const agent = createSecuredDeepAgent({ ...options, ...places[place] });
  return { agent, workspaceRoot, state: await agent.invoke({ ...ask(), files }, thread()) };
}

describe.each(["workspace", "state", "state object", "store"])("%s", (place) => {
  const play = async (...given) => (await setUp(place, ...given)).state;

  test.each([
    ["read_file's allow", (entry) => ({ read_file: entry("read", "allow") })],
    ["read_file's autoApprove", (entry) => ({ read_file: entry("read", "autoApprove") })],
    ["its own allow", (entry) => ({ grep: entry("read", "allow", "path") })],
  ])("grep is held to %s, and hints at nothing more", async (_, entries) => {
    const capped = call("grep", { pattern: "word", max_count: 1 });
    const found = texts(await play(entries, [[grep, capped]]));
    expect(found[0]).toContain("word open");
    expect(found[0]).not.toMatch(/hidden|secrets/);
    expect(found[1]).toBe(found[0]);
  });

  test("glob is held to its own condition", async () => {
    const turns = [call("glob", { pattern: "app/{a.txt,secrets/key}", path: "/" })];
    const state = await play((entry) => ({ glob: entry("read", "allow", "path") }), turns);
    expect(texts(state)).toEqual(["/app/a.txt"]);
  });

  test.each(["write_file", "delete"])("delete is held to %s's condition on each file", async (tool) => {
    const turns = [remove("/app"), remove("/app/secrets/key"), remove("/build"), grep];
    const state = await play((entry) => ({ delete: entry("write"), [tool]: entry("write", "allow") }), turns);
    expect(replies(state).map(({ status }) => status === "error")).toEqual([true, true, false, false]);
    expect(texts(state)[0]).toContain('keeps "/app/secrets/key"');
    expect(texts(state)[3]).toMatch(/(word (hidden|open).*){2}/s);
  });

  test("a doubled slash gets round no condition", async () => {
    const permissions = place === "workspace" ? [] : [{ operations: ["write"], paths: ["/x"], mode: "deny" }];
    const turns = [call("read_file", { file_path: "/app//secrets/key" })];
    const state = await play(
      (entry) => ({ read_file: entry("read", "allow") }),
      turns,
      () => ({ permissions }),
    );
    expect(codes(state)).toEqual([place === "workspace" ? "condition_failed" : "invalid_path"]);
  });

  test("a subagent's own policy binds its searches, and not its parent's", async () => {
    const model = scriptedModel([grep, (messages) => messages.at(-1).text]);
    const more = (outside) => {
      const tools = { grep: { risk: "read" }, read_file: { risk: "read", allow: { file_path: outside } } };
      return { subagents: [{ name: "s", description: "s", systemPrompt: "s", model, policy: { tools } }] };
    };
    const turns = [[call("task", { subagent_type: "s", description: "Look." }), grep]];
    const found = texts(await play(() => ({}), turns, more));
    expect(found.map((text) => [/open/.test(text), /hidden/.test(text)])).toEqual([
      [true, false],
      [true, true],
    ]);
  });
});

test.each([
  ["autoApprove", false],
  ["allow", true],
])("a signed delete, and write_file's %s", async (field, kept) => {
  const entries = (entry) => ({ write_file: entry("write", field) });
  const { agent, workspaceRoot } = await setUp("workspace", entries, [remove("/app")]);
  await (await testApprover(agent.seal)).approve((await agent.seal.pending())[0].id);
  await agent.invoke(resume(), thread());
  expect(existsSync(join(workspaceRoot, "app"))).toBe(kept);
});

test.each([
  ["read_file", "read"],
  ["write_file", "write"],
])("with an entry for %s, a command takes a passkey", async (tool, risk) => {
  const turns = [call("execute", { command: "cat app/secrets/key" })];
  const { state } = await setUp("workspace", (entry) => ({ [tool]: entry(risk, "allow") }), turns);
  expect([codes(state), state.__interrupt__?.length]).toEqual([[], 1]);
});
