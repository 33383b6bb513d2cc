import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel } from "callseal/testing";
import { CompositeBackend, FilesystemBackend, LocalShellBackend, StateBackend } from "deepagents";
import { expect, test } from "vitest";
import { ask, codes, openSeal, replies, spyTool, thread } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const call = (name, args) => ({ name, args });
const write = (file_path, content = "new") => call("write_file", { file_path, content });
const read = (file_path) => call("read_file", { file_path });
const play = (turns, options) =>
  createSecuredDeepAgent({ model: scriptedModel(turns), checkpointer: new MemorySaver(), ...options }).invoke(
    ask(),
    thread(),
  );

function workspace(tools = {}) {
  const outer = scratchFolder();
  const root = join(outer, "root");
  mkdirSync(root);
  writeFileSync(join(outer, "outside.txt"), "tools outside");
  writeFileSync(join(root, "a.txt"), "tools inside");
  writeFileSync(join(root, "policy.json"), JSON.stringify({ workspaceRoot: ".", tools }));
  symlinkSync(outer, join(root, "out"));
  symlinkSync("a.txt", join(root, "link"));
  return { workspaceRoot: root, seal: openSeal(join(root, "policy.json")) };
}

test("files in the state need no policy, stay whole through a subagent, and no code runs", async () => {
  const content = "a line\n".repeat(30_000);
  const subagents = [
    { name: "w", description: "w", systemPrompt: "w", model: scriptedModel([write("/b", content)]) },
  ];
  const task = call("task", { subagent_type: "w", description: "Write." });
  const turns = [write("/a"), read("/a"), task, call("execute", { command: "true" })];
  const state = await play(turns, { seal: openSeal(), subagents });
  expect(codes(state)).toEqual(["ok", "ok", "ok", "no_policy"]);
  expect(state.files["/b"].content.length).toBe(content.length);
});

test("virtual paths reach the workspace, and execute sees it but nothing beside it", async () => {
  const options = workspace();
  const command = "cat src/b.txt; echo changed > made.txt; cp made.txt ../outside.txt";
  const state = await play(
    [read("/a.txt"), write("/src/b.txt", "hello"), call("execute", { command })],
    options,
  );
  expect(
    replies(state)
      .map(({ text }) => text)
      .join(),
  ).toMatch(/tools inside.*hello/s);
  expect(readFileSync(join(options.workspaceRoot, "made.txt"), "utf8")).toBe("changed\n");
  expect(readFileSync(join(options.workspaceRoot, "../outside.txt"), "utf8")).toBe("tools outside");
});

test("the outside and the policy file are out of reach, by any spelling", async () => {
  const alias = call("read_file", { path: "/policy.json" });
  const turns = [read("/../outside.txt"), write("/out/outside.txt"), write("policy.json"), alias];
  const state = await play(turns, workspace());
  expect(codes(state).slice(0, 3)).toEqual([
    "path_outside_workspace",
    "path_outside_workspace",
    "path_protected",
  ]);
  expect(codes(state)[3]).toMatch(/undeclared_argument|path_protected/);
});

test("searches leave out what is out of reach", async () => {
  const turns = [call("grep", { pattern: "tools" }), call("glob", { pattern: "**/*" }), call("ls", {})];
  const found = replies(await play(turns, workspace()));
  expect(found.map(({ text }) => [/a\.txt/.test(text), /policy|outside/.test(text)])).toEqual(
    Array(3).fill([true, false]),
  );
});

test("an entry replaces the ready policy, and deleting a link keeps its target", async () => {
  const entry = { risk: "write", paths: ["file_path"] };
  const options = workspace({
    delete: entry,
    write_file: { ...entry, allow: { file_path: { glob: "src/**" } } },
  });
  const state = await play([write("/src/b"), write("/b"), call("delete", { file_path: "/link" })], options);
  expect(codes(state).slice(0, 2)).toEqual(["ok", "condition_failed"]);
  expect(existsSync(join(options.workspaceRoot, "a.txt"))).toBe(true);
});

test("an entry that drops the confinement is refused at start-up", () => {
  expect(() => play([], workspace({ write_file: { risk: "write" } }))).toThrow(/drops its paths/);
});

test("a backend on this machine is refused, however it is given", async () => {
  const rootDir = scratchFolder();
  const shell = new LocalShellBackend({ rootDir });
  const routed = new CompositeBackend(new StateBackend(), { "/disk/": new FilesystemBackend({ rootDir }) });
  const nested = new CompositeBackend(routed, {});
  for (const backend of [shell, routed, nested, new CompositeBackend(shell, {})]) {
    expect(() => play([], { seal: openSeal(), backend })).toThrow(/workspaceRoot/);
  }

  const made = join(rootDir, "made");
  const seal = openSeal({ tools: { execute: { risk: "read" } } });
  const turns = [write(made), call("execute", { command: "touch made" })];
  await expect(play(turns, { seal, backend: () => shell })).rejects.toThrow(/workspaceRoot/);
  expect(existsSync(made)).toBe(false);
});

test("the file tools read .git and cannot change it, even through a link", async () => {
  const options = workspace();
  const git = join(options.workspaceRoot, ".git");
  mkdirSync(git);
  writeFileSync(join(git, "config"), "old");
  symlinkSync(".git", join(options.workspaceRoot, "alias"));
  const edit = call("edit_file", { file_path: "/.git/config", old_string: "old", new_string: "new" });
  const state = await play(
    [write("/.git/hooks/pre-commit"), write("/alias/x"), edit, read("/.git/config")],
    options,
  );
  expect(codes(state)).toEqual([...Array(3).fill("path_protected"), "ok"]);
  expect(readFileSync(join(git, "config"), "utf8")).toBe("old");
});

test("nothing protected is deleted with its folder, or changed through a link of its name", async () => {
  const options = workspace({ delete: { risk: "write", paths: ["file_path"] } });
  const at = (path) => join(options.workspaceRoot, path);
  for (const folder of ["vendor/lib/.git", "app/.VSCode", "build/deep"])
    mkdirSync(at(folder), { recursive: true });
  symlinkSync("../../../a.txt", at("vendor/lib/.git/hook"));
  symlinkSync("a.txt", at(".envrc"));
  symlinkSync("vendor", at("alias"));
  symlinkSync("../vendor", at("build/alias"));
  const remove = (file_path) => call("delete", { file_path });
  const kept = [
    "/vendor",
    "vendor/lib/",
    "/vendor/.",
    "/alias/lib",
    "/app",
    "/.envrc",
    "/vendor/lib/.git/hook",
  ];
  const state = await play(
    [[...kept.map(remove), write("/.envrc"), remove("/build"), remove("/alias")]],
    options,
  );
  expect(codes(state)).toEqual([...Array(8).fill("path_protected"), "ok", "ok"]);
  expect(replies(state)[0].text).toContain('"vendor/lib/.git"');
  const left = ["vendor/lib/.git/hook", "app", ".envrc", "build", "alias"].map((path) =>
    existsSync(at(path)),
  );
  expect(left).toEqual([true, true, true, false, false]);
});

test("a workspace that holds .git cannot be emptied", async () => {
  const workspaceRoot = scratchFolder();
  mkdirSync(join(workspaceRoot, ".git"));
  const state = await play([call("delete", { file_path: "/" })], { workspaceRoot, seal: openSeal() });
  expect(codes(state)).toEqual(["path_protected"]);
});

test("a glob finds no name outside the workspace", async () => {
  const options = workspace();
  const patterns = ["../*", "*.txt", `/${join(options.workspaceRoot, "..")}/*`, "out/*"];
  const state = await play([patterns.map((pattern) => call("glob", { pattern }))], options);
  expect(replies(state).map(({ text }) => text.includes("outside.txt"))).toEqual(Array(4).fill(false));
  expect(replies(state)[1].text).toContain("/a.txt");
});

test("what deepagents saves and loads by itself follows no link to a protected place", async () => {
  const options = workspace({ dump: { risk: "read" } });
  const at = (path) => join(options.workspaceRoot, path);
  mkdirSync(at(".git"));
  symlinkSync(".git", at("large_tool_results"));
  symlinkSync("policy.json", at("AGENTS.md"));
  const tools = [spyTool("dump", undefined, () => "a line\n".repeat(13_000))];
  const prompts = [];
  const turn = (messages) => {
    prompts.push(messages[0].text);
    return call("dump", {});
  };
  const state = await play([turn], { ...options, tools, memory: ["/AGENTS.md", "/a.txt"] });
  expect(replies(state)[0].text).toContain("protected place");
  expect(readdirSync(at(".git"))).toEqual([]);
  expect(prompts[0]).toContain("tools inside");
  expect(prompts[0]).not.toContain("workspaceRoot");
});
