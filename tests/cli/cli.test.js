import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ask, CLI, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";

const callseal = (args, env) =>
  spawnSync(process.execPath, [CLI, ...args], {
    encoding: "utf8",
    env: { ...process.env, ...env },
    timeout: 30_000,
  });

function start(...args) {
  const child = spawn(process.execPath, [CLI, ...args]);
  onTestFinished(() => child.kill());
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
  ]) {
    expect(stdout).toContain(words);
  }
  expect(stdout).not.toContain("Not for the agent");
  expect(readdirSync(folder)).toEqual([]);
});

test.each([
  [["--help"], 0, "Usage: callseal"],
  [[], 2, "Usage: callseal"],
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
  expect(await ended).toEqual({ status: 0, output: expect.stringMatching(/a<U\+202E>b.*Resume the agent/s) });

  await seal.close();
  const show = (id) => callseal(["audit", "show", "--thread", id], { CALLSEAL_HOME: seal.home }).stdout;
  expect(show("thread")).toContain("rejected");
  expect(show("another")).toBe("");
});
