import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { testService } from "callseal/testing";
import { expect, onTestFinished, test } from "vitest";
import { ask, CLI, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { endWithTest } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const { version } = createRequire(import.meta.url)("../../package.json");

const callseal = (args, env) =>
  spawnSync(process.execPath, [CLI, ...args], {
    encoding: "utf8",
    env: { ...process.env, ...env },
    timeout: 30_000,
  });

function start(...args) {
  const child = spawn(process.execPath, [CLI, ...args]);
  endWithTest(child);
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  const link = () => /http:\S+/.exec(output)?.[0];
  const printed = expect.poll(link, { timeout: 30_000 }).toBeDefined();
  return { link: printed.then(link), ended: once(child, "close").then(([status]) => ({ status, output })) };
}

test("the demo runs with no terminal, says what it shows, and leaves nothing behind", () => {
  const folder = scratchFolder();
  const { status, stdout, stderr } = callseal(["demo"], {
    TMPDIR: folder,
    CALLSEAL_HOME: join(folder, "home"),
  });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  for (const words of [
    "denied",
    "signed",
    "passkey",
    "verified",
    "cached",
    "model is scripted",
    "software passkey",
    "after the replay: 1.",
    'cancel_order  {"customer":"customer-1","status":"cancelled"}',
    "It must be this customer's own.",
  ]) {
    expect(stdout).toContain(words);
  }
  expect(stdout).not.toContain("Not for the agent");
  expect(stdout).not.toContain('"customer-2","status":"cancelled"');
  expect(readdirSync(folder)).toEqual([]);
});

test.each([
  [["--help"], 0, "Usage: callseal"],
  [[], 2, "Usage: callseal"],
  [["--version"], 0, version],
  [["policy", "init", "--help"], 0, "draft a policy"],
  [["serve", "--port", "99999"], 2, "from 0 to 65535"],
  [["trace", "thread-1"], 1, "audit export --thread"],
  [["aprove"], 2, "Did you mean approve?"],
  [["audit", "verify", "--hom"], 2, "unknown option"],
  [["enroll", "--name", " "], 2, "blank"],
  [["audit", "verify", "--home", ""], 2, "--home"],
])("callseal %j exits with %i", (args, status, words) => {
  const result = callseal(args);
  expect(result.status).toBe(status);
  expect(result.stdout + result.stderr).toContain(words);
});

test.each(["audit verify", "audit show", "approve"])(
  "%s does not take a mistyped home for an empty one",
  (command) => {
    const home = join(scratchFolder(), "typo\u001b[2J");
    const { status, stderr } = callseal([...command.split(" "), "--home", home]);
    expect(status).toBe(1);
    expect(stderr).toMatch(
      /^callseal: .*typo<U\+001B>.* does not exist\. Check --home or CALLSEAL_HOME\.\n$/,
    );
    expect(existsSync(home)).toBe(false);
  },
);

test("a home that is a file gets one line, with no stack trace", () => {
  const home = join(scratchFolder(), "file");
  writeFileSync(home, "");
  const { status, stderr } = callseal(["enroll", "--home", home]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/^callseal: .*file.*\n$/);
});

test("a port that is in use, and a file that is in the way, are named in plain words", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => taken.close());
  await once(taken, "listening");
  const { port } = taken.address();
  expect(callseal(["serve", "--port", `${port}`]).stderr).toContain(`callseal: Port ${port} is in use.`);
  const file = join(scratchFolder(), "key.json");
  writeFileSync(file, "");
  const create = (out) => callseal(["agents", "create", "one", "--out", out]).stderr;
  expect(create(file)).toBe(`callseal: ${file} already exists.\n`);
  expect(create(`${file}.d/key.json`)).toContain("its folder does not exist");
});

test("init names the module that did not load, and the cause", () => {
  const [source, out] = ["tools.mjs", "policy.yaml"].map((name) => join(scratchFolder(), name));
  writeFileSync(source, 'throw new Error("No database.");');
  expect(callseal(["init", source, "--out", out]).stderr).toBe(
    `callseal: ${source} did not load: No database.\n`,
  );
});

test("init reads a TypeScript module, and sees the policies that its tools carry", () => {
  const [source, out] = ["tools.ts", "policy.yaml"].map((name) => join(scratchFolder(), name));
  const [tools, main] = ["node_modules/@langchain/core/dist/tools/index.js", "dist/index.js"].map((path) =>
    JSON.stringify(join(ROOT, path)),
  );
  writeFileSync(
    source,
    `import { tool } from ${tools};
    import { withPolicy } from ${main};
    const named = (name: string) => tool(() => "", { name, schema: { type: "object" } });
    export default [named("read_file"), withPolicy(named("clock"), { risk: "read" })];`,
  );
  expect(callseal(["init", source, "--out", out])).toMatchObject({ status: 0, stderr: "" });
  expect(readFileSync(out, "utf8")).toMatch(/"read_file":.*carries its own policy/s);
});

test("doctor says how to mend a SQLite addon that was never built", () => {
  const copy = scratchFolder();
  for (const part of ["dist", "package.json"])
    cpSync(join(ROOT, part), join(copy, "callseal", part), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const addon = join(copy, "callseal/node_modules/better-sqlite3");
  for (const part of ["lib", "package.json"])
    cpSync(join(ROOT, "node_modules/better-sqlite3", part), join(addon, part), { recursive: true });
  const main = join(copy, "callseal/dist/cli/main.js");
  const noBuiltIn = process.getBuiltinModule("node:sqlite") ? ["--no-experimental-sqlite"] : [];
  const { status, stdout } = spawnSync(process.execPath, [...noBuiltIn, main, "doctor"], {
    encoding: "utf8",
  });
  expect(status).toBe(1);
  expect(stdout).toMatch(/^no {2}SQLite .*npm rebuild better-sqlite3$/m);
});

test("a testService that fails to start leaves nothing listening", async () => {
  const servers = () => process.getActiveResourcesInfo().filter((kind) => kind === "TCPServerWrap").length;
  const before = servers();
  await expect(testService({ requestsPerSecond: -1 })).rejects.toThrow("requestsPerSecond");
  await expect.poll(servers).toBeLessThanOrEqual(before);
});

test("enroll prints a link that it serves", async () => {
  const { link } = start("enroll", "--home", scratchFolder());
  expect((await fetch(await link)).status).toBe(200);
});

test("approve serves a waiting request, shows it safely, and ends once it is answered", async () => {
  const seal = openSeal({ tools: { act: { risk: "destructive" } } });
  const agent = WAYS_IN.middleware({
    seal,
    tools: [spyTool("act")],
    turns: [{ name: "act", args: { to: "a\u202Eb" } }],
  });
  await agent.invoke(ask(), thread());
  const { link, ended } = start("approve", "--home", seal.home);
  expect((await fetch(await link)).status).toBe(200);
  await agent.invoke(resume("reject"), thread());
  expect(await ended).toEqual({
    status: 0,
    output: expect.stringMatching(/a<U\+202E>b.*in thread thread.*Resume the agent/s),
  });

  await seal.close();
  const show = (id) => callseal(["audit", "show", "--thread", id], { CALLSEAL_HOME: seal.home });
  expect(show("thread")).toMatchObject({ stdout: expect.stringContaining("rejected"), stderr: "" });
  expect(show("another")).toMatchObject({ status: 0, stdout: "", stderr: "No records match.\n" });
});
