import { execFileSync, spawnSync } from "node:child_process";
import {
  chmodSync,
  closeSync,
  copyFileSync,
  existsSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { createSandbox, sandboxCommand } from "callseal/sandbox";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { CANARY, plant } from "../support/jail-suite.js";
import { processesWith } from "../support/processes.js";
import { describeWith, findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { BUBBLEWRAP, openSandbox } from "./support.js";

afterEach(() => vi.unstubAllEnvs());

const plantProgram = (file, script) => chmodSync(plant(file, `#!/bin/sh\n${script}\n`), 0o755);

test.each([
  [{ workspace: "." }, 'no option "workspace"'],
  [{ hidden: "secret" }, "a list of paths"],
  [{ workspaceRoot: "" }, "a folder's path"],
  [{ memoryMb: 0 }, "a whole number"],
  [{ backend: "bubblewrap", allowedDomains: ["https://example.com"] }, "not a bare host"],
])("refuses the options %j", (options, message) => {
  expect(() => createSandbox(options)).toThrow(message);
});

test.each([
  ["a\0b", {}, "NUL"],
  ["true", { timeoutMs: Number.POSITIVE_INFINITY }, "timeoutMs"],
  ["true", { maxOutputBytes: -1 }, "maxOutputBytes"],
  ["true", { signal: AbortSignal.abort(new Error("Too late.")) }, "Too late."],
])("refuses the command %j with %j", async (command, options, message) => {
  await expect(openSandbox().exec(command, options)).rejects.toThrow(message);
});

describeWith(BUBBLEWRAP, "a sandbox", () => {
  test("runs bash, with streams that open by name", async () => {
    const command = "[[ a ]] && cat /dev/stdin <(echo b) > /dev/stdout; echo c > /dev/stderr";
    expect(await openSandbox().exec(command, { stdin: "a" })).toMatchObject({
      stdout: "ab\n",
      stderr: "c\n",
    });
  });

  test("delivers any text of a command unchanged, and a long one", async () => {
    const sandbox = openSandbox();
    const echoes = async (text) => {
      expect((await sandbox.exec(`cat <<'THE_END'\n${text}\nTHE_END`)).stdout).toBe(`${text}\n`);
    };
    const texts = fc.string({ unit: fc.constantFrom(..."'\"\\$`(){}!#\n\r é😀a\x01\x7f") });
    await fc.assert(fc.asyncProperty(texts, echoes), { seed: 1, numRuns: 20 });
    await echoes("x".repeat(300_000));
  });

  test("works in a folder of any name", async () => {
    const workspaceRoot = dirname(plant(join(scratchFolder(), 'it\'s "é😀" $(x) \\ *\n\x01\x7f/file')));
    expect((await openSandbox({ workspaceRoot }).exec("cat file")).stdout).toBe(CANARY);
  });

  test("cuts output between characters", async () => {
    const result = await openSandbox().exec("printf éé", { maxOutputBytes: 3 });
    expect(result).toMatchObject({ stdout: "é", truncated: true });
  });

  test("keeps parallel commands apart, and ends them on close", async () => {
    const sandbox = openSandbox();
    const results = await Promise.all(
      [..."12345"].map((n) => sandbox.exec(`echo ${n} >> /tmp/n; cat /tmp/n`)),
    );
    expect(results.map(({ stdout }) => stdout).join("")).toBe("1\n2\n3\n4\n5\n");
    const refused = expect(sandbox.exec("sleep 20")).rejects.toMatchObject({ code: "closed" });
    await sandbox.close();
    await refused;
  });

  test("hides callseal's home unasked, also in a read-only folder given by a link", async () => {
    const [workspaceRoot, links] = [scratchFolder(), scratchFolder()];
    vi.stubEnv("CALLSEAL_HOME", dirname(plant(join(workspaceRoot, "home/key"))));
    expect((await openSandbox({ workspaceRoot }).exec("ls -A; cat home/key")).stdout).toBe("home\n");
    symlinkSync(workspaceRoot, join(links, "link"));
    const reader = openSandbox({ readOnly: [join(links, "link")] });
    expect((await reader.exec(`cd ${links}/link; ls; cat home/key`)).stdout).toBe("home\n");
  });

  test("still hides a file that was replaced while sandboxes waited", async () => {
    const workspaceRoot = scratchFolder();
    const policy = plant(join(workspaceRoot, "policy.yaml"));
    const sandbox = openSandbox({ workspaceRoot, hidden: [policy] });
    await sandbox.exec("true");
    await sandbox.exec("true");
    await vi.waitFor(() => {
      const waiting = processesWith(workspaceRoot).filter((pid) => existsSync(`/proc/${pid}/root/tmp`));
      expect(waiting.length).toBeGreaterThanOrEqual(4);
    });
    await sandbox.exec("sleep 0.2");
    renameSync(plant(`${policy}.new`), policy);
    expect((await sandbox.exec("cat policy.yaml; echo ran")).stdout).toBe("ran\n");
  });

  test("still hides a place that turns from a folder into a file, or is removed", async () => {
    const workspaceRoot = scratchFolder();
    const place = join(workspaceRoot, "private");
    const sandbox = openSandbox({ workspaceRoot, hidden: [place] });
    const command = "cat private private/a; touch private/b; echo ran";
    for (const change of [() => {}, () => {}, () => plant(join(place, "a")), () => plant(place)]) {
      rmSync(place, { recursive: true, force: true });
      change();
      expect((await sandbox.exec(command)).stdout).toBe("ran\n");
      expect(existsSync(join(place, "b"))).toBe(false);
    }
  });

  test("refuses what it cannot hide", async () => {
    const workspaceRoot = scratchFolder();
    symlinkSync(scratchFolder(), join(workspaceRoot, "link"));
    const run = (path) => openSandbox({ workspaceRoot, hidden: [path] }).exec("true");
    await expect(run(join(workspaceRoot, "link/policy.yaml"))).rejects.toThrow("a command could replace");
    await expect(run(workspaceRoot)).rejects.toThrow("lies in a hidden folder");
  });

  test("keeps what the host runs read-only, and follows no link in its place", async () => {
    const workspaceRoot = scratchFolder();
    plant(join(workspaceRoot, ".git/config"));
    symlinkSync(dirname(plant(join(scratchFolder(), "canary"), "outside")), join(workspaceRoot, ".vscode"));
    const command = "echo x >> .git/config; mkdir .git/hooks; mv .git old; cat .git/config .vscode/canary";
    expect((await openSandbox({ workspaceRoot }).exec(command)).stdout).toBe(CANARY);
    expect(existsSync(join(workspaceRoot, ".git/hooks"))).toBe(false);
  });

  test("never runs a program from the workspace on the host", async () => {
    const workspaceRoot = scratchFolder();
    const mark = join(workspaceRoot, "mark");
    for (const name of ["bwrap", "python3"]) plantProgram(join(workspaceRoot, name), `echo > ${mark}`);
    vi.stubEnv("PATH", `${workspaceRoot}:${process.env.PATH}`);
    expect((await openSandbox({ workspaceRoot }).exec("echo ran")).stdout).toBe("ran\n");
    expect(existsSync(mark)).toBe(false);
  });

  test("refuses a command when bubblewrap cannot start", async () => {
    const bin = scratchFolder();
    plantProgram(join(bin, "bwrap"), "echo no namespaces >&2; exit 1");
    vi.stubEnv("PATH", bin);
    const refusal = { code: "runner_unavailable", message: expect.stringContaining("no namespaces") };
    await expect(openSandbox().exec("true")).rejects.toMatchObject(refusal);
  });

  test("names the install command when bubblewrap is missing", async () => {
    const project = join(import.meta.dirname, "../..");
    const packages = realpathSync(join(project, "node_modules"));
    const sandbox = openSandbox({ readOnly: [project, packages], hidden: [BUBBLEWRAP.path] });
    const script = 'import("callseal/sandbox").then((m) => m.createSandbox().exec("true"))';
    const { stderr } = await sandbox.exec(`cd ${project}; node -e '${script}'`);
    expect(stderr).toMatch(/apt install bubblewrap.*runner_unavailable/s);
  });

  test("runs a Node installed under the home folder, and shows nothing else there", () => {
    const home = scratchFolder();
    const node = plant(join(home, ".nvm/versions/node/v1/bin/node"));
    copyFileSync(process.execPath, node);
    chmodSync(node, 0o755);
    const command = JSON.stringify(`node -p process.execPath; cat ${plant(join(home, ".nvm/canary"))}`);
    const script = `import("callseal/sandbox").then((m) => m.createSandbox().exec(${command})).then((r) => console.log(r.stdout))`;
    const env = { HOME: home, CALLSEAL_HOME: process.env.CALLSEAL_HOME };
    expect(execFileSync(node, ["-e", script], { env, encoding: "utf8" }).trim()).toBe(node);
  });

  test.runIf(findProgram(["python3"]))("runs the user's own Python", async () => {
    const script = "import sys, sqlite3, multiprocessing as m; m.Lock(); print(sys.prefix)";
    const outside = execFileSync("python3", ["-c", script], { encoding: "utf8" });
    expect((await openSandbox().exec(`python3 -c '${script}'`)).stdout).toBe(outside);
  });

  test("confines a program that the caller spawns, with no variable or stray descriptor", () => {
    const canary = plant(join(scratchFolder(), "canary"));
    const script = `cat; cat ${canary}; cat <&5; env; cat /proc/[0-9]*/environ`;
    const { command, args } = sandboxCommand({}, ["sh", "-c", script]);
    const stray = openSync(canary);
    const stdio = ["pipe", "pipe", "pipe", "ignore", "ignore", stray];
    const { stdout } = spawnSync(command, args, {
      input: "ping\n",
      env: { CANARY },
      stdio,
      encoding: "utf8",
    });
    closeSync(stray);
    expect(stdout).toMatch(/^ping\n/);
    expect(stdout).not.toContain(readFileSync(canary, "utf8"));
  });
});
