import { execFile } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { createSeal, createSecuredAgent } from "callseal";
import { scriptedModel, testApprover } from "callseal/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { call, project, threadIn } from "../cli/agent-support.js";
import { folderWith } from "../runners/support.js";
import { ask, CLI, codes, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const APP = `import(${JSON.stringify(new URL("./project-app.js", import.meta.url))});`;
const POLICY = {
  tools: { pay: { risk: "write", limits: [{ calls: 1, per: "1h" }] }, wipe: { risk: "destructive" } },
};
const named = (name, more) => JSON.stringify({ name, ...more });
const node = (args, cwd) => promisify(execFile)(process.execPath, args, { cwd });
const firstAgent = (home) => JSON.parse(readFileSync(join(home, "agent-key.json"))).agentId;
const agentOf = async (seal) => (await seal.trace("1")).events[0].data.agent;

/** Moves the default home into a scratch folder, for this process and those that it starts. */
function useDefaultHome() {
  const folder = scratchFolder();
  for (const name of ["XDG_DATA_HOME", "HOME", "LOCALAPPDATA"]) vi.stubEnv(name, folder);
  vi.stubEnv("CALLSEAL_HOME", "");
  onTestFinished(() => vi.unstubAllEnvs());
  return createSeal().home;
}

function sealWith(options) {
  const seal = createSeal({ policy: POLICY, onApproval: () => {}, ...options });
  onTestFinished(() => seal.close());
  return seal;
}

const agentCalling = (seal, name) =>
  WAYS_IN.middleware({ seal, tools: [spyTool(name)], turns: [{ name, args: {} }] });
const pay = async (seal) =>
  codes(await agentCalling(seal, "pay").invoke(ask(), thread(crypto.randomUUID())))[0];

test("two packages that start together on an old home are two agents, and one of them is the home's", async () => {
  const home = useDefaultHome();
  const old = await agentOf(openSeal(POLICY, { home }));
  const [shop, blog] = ["shop", "blog"].map((name) =>
    folderWith({ "package.json": named(name), "main.js": APP }),
  );
  const start = async (folder, who) => JSON.parse((await node([join(folder, "main.js"), who], shop)).stdout);
  const [a, b] = await Promise.all([start(shop, "shop"), start(blog, "blog")]);
  expect(a).toMatchObject({ reply: "ran in shop", pending: ["shop"], traced: ["shop"] });
  expect(b).toMatchObject({ reply: "ran in blog", pending: ["blog"], traced: ["blog"] });
  expect([a.agent, b.agent].filter((agent) => agent === old)).toHaveLength(1);
  expect(await pay(sealWith({ name: "blog" }))).toBe("limit_exceeded");

  const exporting = [CLI, "audit", "export", "--thread", "1"];
  const exported = async (cwd, ...args) =>
    JSON.parse((await node([...exporting, ...args], cwd)).stdout).events[0].data.agent;
  expect(await exported(blog)).toBe(b.agent);
  expect(await exported(blog, "--agent", a.agent)).toBe(a.agent);
  await expect(exported(scratchFolder())).rejects.toThrow(new RegExp(`--agent: .*${b.agent}`));
  expect((await node([CLI, "policy", "learn"], shop)).stdout).toContain("1 of the 1 calls");
  const shown = (await node([CLI, "audit", "show", "--agent", a.agent], blog)).stdout.trim().split("\n");
  expect(new Set(shown.map((line) => JSON.parse(line).agent))).toEqual(new Set([a.agent]));
}, 120_000);

test("the first project keeps the home's limits, and one passkey signs for every project", async () => {
  const home = useDefaultHome();
  expect(await pay(sealWith({ home }))).toBe("ok");
  const [first, second] = [sealWith({ name: "first" }), sealWith({ name: "second" })];
  expect([await pay(first), await pay(second)]).toEqual(["limit_exceeded", "ok"]);
  const approver = await testApprover({ ...first, pending: second.pending });
  const agent = agentCalling(second, "wipe");
  await agent.invoke(ask(), thread());
  expect(await first.pending()).toEqual([]);
  await approver.approve((await second.pending())[0].id);
  expect(codes(await agent.invoke(resume(), thread()))).toEqual(["ok"]);
});

test("any name is an agent of its own, with its key inside the home", async () => {
  const home = useDefaultHome();
  const names = [
    "first",
    "@a/b",
    "@a-b",
    "App",
    "app",
    "../../up",
    "con",
    ".",
    "名前",
    "\ud800",
    "\ud801",
    "x".repeat(5000),
  ];
  const agents = [];
  for (const name of names) agents.push(await agentOf(sealWith({ name })));
  expect(new Set(agents).size).toBe(names.length);
  const files = readdirSync(join(home, "agents"));
  expect(files).toEqual(names.slice(1).map(() => expect.stringMatching(/^[\da-f]{64}\.json$/)));
  expect(() => createSeal({ name: " " })).toThrow('"name"');
});

test("a named home keeps its one agent, unless seals are given names", async () => {
  const home = scratchFolder();
  vi.stubEnv("CALLSEAL_HOME", home);
  onTestFinished(() => vi.unstubAllEnvs());
  const [a, b] = [await agentOf(sealWith({ name: "a" })), await agentOf(sealWith({ name: "b" }))];
  expect([a, b === a]).toEqual([firstAgent(home), false]);
  expect([await agentOf(sealWith({})), await agentOf(sealWith({ home }))]).toEqual([a, a]);
  const agent = createSecuredAgent({ name: "b", model: scriptedModel([]), tools: [] });
  onTestFinished(() => agent.seal.close());
  expect([agent.options.name, await agentOf(agent.seal)]).toEqual(["b", a]);
});

describe("a process's project", () => {
  const internals = JSON.stringify(new URL("../../dist/internals/project.js", import.meta.url));
  const PRINT = `import(${internals}).then((module) => console.log(module.runningProject().value));`;
  const FILES = {
    "mono/package.json": named("mono"),
    "mono/web/package.json": `\ufeff${named("@mono/web")}`,
    "mono/web/dist/package.json": '{ "type": "module" }',
    "mono/web/dist/main.js": PRINT,
    "mono/nameless/package.json": '{ "dependencies": {} }',
    "mono/nameless/src/main.js": PRINT,
    "mono/node_modules/framework/package.json": named("framework"),
    "mono/node_modules/framework/bin.js": PRINT,
    "mono/node_modules/installed/package.json": named("installed", { dependencies: { callseal: "*" } }),
    "mono/node_modules/installed/bin.js": PRINT,
    "loose/main.js": PRINT,
    "broken/package.json": "{",
    "broken/index.cjs": PRINT,
  };

  test.each([
    ["is its script's package, wherever it is started", ["../mono/web/dist/main.js"], "loose", "@mono/web"],
    ["follows a link to the script", ["link.js"], ".", "@mono/web"],
    [
      "is the working folder's under a framework",
      ["../node_modules/framework/bin.js"],
      "mono/web",
      "@mono/web",
    ],
    [
      "is an installed program that uses callseal",
      ["../node_modules/installed/bin.js"],
      "mono/web",
      "installed",
    ],
    ["is the working folder's with no script", ["-e", PRINT, "word"], "mono/web/dist", "@mono/web"],
    ["is the folder of a package with no name", ["mono/nameless/src/main"], ".", "ROOT/mono/nameless"],
    ["is the script's folder with no package", ["../loose/main.js"], "mono", "ROOT/loose"],
    ["is the script's folder with a broken package", ["broken/index.cjs"], ".", "ROOT/broken"],
  ])("%s", async (_title, args, cwd, expected) => {
    const root = folderWith(FILES);
    symlinkSync(join(root, "mono/web/dist/main.js"), join(root, "link.js"));
    expect((await node(args, join(root, cwd))).stdout.trim()).toBe(expected.replace("ROOT", root));
  });
});

test("the coding agent goes by its folder, leaves the home's agent, and carries on an older thread", async () => {
  const home = useDefaultHome();
  const read = call("read_file", { path: "package.json" });
  const { run, folder } = await project([read, "Done.", read, "Done.", read, "Done."], {
    "package.json": named("shop"),
  });
  const { HOME, XDG_DATA_HOME } = process.env;
  const byDefault = { HOME, XDG_DATA_HOME, CALLSEAL_HOME: "" };
  const older = threadIn((await run(["--message", "Go."], { CALLSEAL_HOME: home })).stdout);
  expect((await run(["--thread", older, "--message", "More."], byDefault)).stdout).toContain("4 requests");
  const newer = threadIn((await run(["--message", "Go."], byDefault)).stdout);
  writeFileSync(join(folder, "package.json"), named("bank"));
  expect((await run(["--thread", newer, "--message", "More."], byDefault)).stdout).toContain("3 requests");

  const application = sealWith({ name: "shop" });
  expect(await agentOf(application)).toBe(firstAgent(home));
  expect((await application.trace(newer)).events.at(-1).data.records).toBe(0);
}, 120_000);
