import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createSeal } from "callseal";
import { testApprover } from "callseal/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { CLI } from "../support/agents.js";
import { describeWith, findProgram } from "../support/programs.js";
import { call, project, threadIn } from "./agent-support.js";

const TMUX = { path: findProgram(["tmux"]), name: "tmux", install: "sudo apt install tmux" };
const PATIENCE = { timeout: 25_000, interval: 100 };

const livingIn = (group) =>
  execFileSync("ps", ["-eo", "pgid=,stat="], { encoding: "utf8" }).match(
    new RegExp(`^ *${group} [^ZX]`, "gm"),
  ) ?? [];

function terminal({ folder, env }, ...args) {
  const socket = `callseal-${randomUUID()}`;
  const tmux = (...words) =>
    execFileSync(TMUX.path, ["-L", socket, "-f", "/dev/null", ...words], { env, encoding: "utf8" });
  const shell = ["bash", "-c", 'trap : INT; "$@"; echo "exit $?"; read', "-"];
  tmux("new-session", "-d", "-x110", "-y70", "-c", folder, ...shell, process.execPath, CLI, "agent", ...args);
  const screen = () => tmux("capture-pane", "-p", "-J").trimEnd();
  const group = Number(tmux("display-message", "-p", "#{pane_pid}"));
  onTestFinished(async () => {
    // On a hang-up the agent would still finish its snapshot, in a folder that is removed next.
    process.kill(-group, "SIGKILL");
    await vi.waitFor(() => expect(livingIn(group)).toEqual([]), PATIENCE);
  });
  const shows = (pattern) => expect.poll(screen, PATIENCE).toMatch(pattern);
  const press = (...keys) => tmux("send-keys", ...keys);
  return { screen, shows, press, say: (text) => shows(/›$/).then(() => press(text, "Enter")) };
}

describeWith(TMUX, "the coding agent in a terminal", () => {
  test("edits a file, runs a sandboxed test, and goes on after Ctrl-C stops a command", async () => {
    const place = await project(
      [
        { content: "I will look at the code first.", ...call("read_file", { path: "sum.js" }) },
        call("edit_file", { path: "sum.js", old_string: "a - b", new_string: "a + b" }),
        call("execute", { command: "node check.js" }),
        "It subtracted.\nNow it adds, and the test passes.",
        call("execute", { command: "sleep 24.680" }),
        "Still here.",
      ],
      {
        "sum.js": "module.exports = (a, b) => a - b;",
        "check.js":
          "console.log(require('./sum.js')(2, 3) === 5 ? 'pass' : 'fail', process.env.DEEPSEEK_API_KEY);",
      },
    );
    const { say, shows, press } = terminal(place);
    await say("Fix the sum.");
    await shows(
      /✓ read_file sum.js · allowed\n✓ edit_file sum.js · signed by the agent.*│ pass undefined.*\$0/s,
    );
    expect(readFileSync(join(place.folder, "sum.js"), "utf8")).toContain("a + b");

    const processes = () => execFileSync("ps", ["-eo", "args"], { encoding: "utf8" });
    await say("Wait a while.");
    await expect.poll(processes, PATIENCE).toMatch(/^sleep 24\.680/m);
    press("C-c");
    await shows(/\nCancelled\..*›$/s);
    await expect.poll(processes).not.toMatch(/^sleep 24\.680/m);
    await say("Are you there?");
    await shows(/Still here\..*›$/s);
    press("C-c");
    await shows("exit 0");
  });

  test("a call is confirmed or rejected there, and what was typed ahead answers nothing", async () => {
    const write = (path) => call("execute", { command: `touch ${path}` });
    const place = await project(
      [
        call("run_javascript", { code: "setTimeout(() => {}, 1500)" }),
        write("first"),
        write("second"),
        "Written.",
      ],
      {
        "policy.yaml":
          "workspaceRoot: .\ntools:\n  execute: { risk: code_exec, command: command, approval: confirm }\n",
      },
    );
    const { say, shows, press } = terminal(place, "--policy", "policy.yaml");
    await say("Write it.");
    await expect.poll(() => place.model.requests.length, PATIENCE).toBe(1);
    press("y", "Enter");
    await shows(/touch first.*Confirm\?.*\]$/s);
    press("Name it second.", "Enter");
    await shows(/touch second.*Confirm\?.*\]$/s);
    press("y", "Enter");
    await shows(/second · confirmed by you.*Written\./s);
    expect(JSON.stringify(place.model.requests.at(-1))).toContain("Name it second.");
    expect(["first", "second"].map((name) => existsSync(join(place.folder, name)))).toEqual([false, true]);
  });

  test("/diff and /undo say why a snapshot failed, and the agent carries on", async () => {
    const tooDeep = "mkdir -p deep/$(printf '%0200d/' $(seq 22))";
    const place = await project([call("execute", { command: `echo x > a; ${tooDeep}` }), "Made."]);
    const { say, shows } = terminal(place);
    try {
      await say("Make it.");
      await shows(/cannot be undone.*›$/s);
      for (const command of ["/diff", "/undo"]) {
        await say(command);
        await shows(new RegExp(`${command} failed: ENAMETOOLONG.*›$`, "s"));
      }
    } finally {
      execFileSync("rm", ["-rf", join(place.folder, "deep")]);
    }
    await say("/undo");
    await shows("Undone: a");
    expect(existsSync(join(place.folder, "a"))).toBe(false);
  });

  test("a reply shows before it ends, and Ctrl-C ends a single message with 130", async () => {
    const place = await project([{ content: "Half a thought", stall: true }]);
    const { shows, press } = terminal(place, "--message", "Think.");
    await shows("Half a thought");
    press("C-c");
    await shows(/Cancelled\..*exit 130/s);
  });

  test("a pause is rejected by a new message, outlives the process, and runs once signed", async () => {
    const write = (path) => call("execute", { command: `echo once >> ${path}` });
    const place = await project([write("first"), write("second"), "Written."], {
      "policy.yaml":
        "workspaceRoot: .\ntools:\n  execute: { risk: code_exec, command: command, approval: passkey }\n",
    });
    const first = terminal(place, "--policy", "policy.yaml");
    await first.say("Write it.");
    await first.shows(/needs your passkey.*npx callseal enroll\nSign or reject it at http:\/\/localhost/s);
    first.press("C-c");
    await first.say("Write the other.");
    await first.shows(/first · refused.*second · needs your passkey.*http:/s);
    first.press("C-c");
    await first.shows(/›$/);
    first.press("C-c");
    await first.shows("exit 0");

    const second = terminal(place, "--policy", "policy.yaml", "--thread", threadIn(first.screen()));
    await second.shows(/second · needs your passkey.*http:/s);
    const seal = createSeal({ home: place.home });
    onTestFinished(() => seal.close());
    const pending = await seal.pending();
    expect(pending).toHaveLength(1);
    expect((await fetch(/http:\S+/.exec(second.screen())[0])).status).toBe(200);
    await (await testApprover(seal)).approve(pending[0].id);
    await second.shows(/second · signed with a passkey.*Written\./s);
    expect(readFileSync(join(place.folder, "second"), "utf8")).toBe("once\n");
    expect(existsSync(join(place.folder, "first"))).toBe(false);
  });
});
