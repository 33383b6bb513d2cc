import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createSandbox } from "callseal/sandbox";
import { describe, expect, test, vi } from "vitest";
import { expectNoProcessWith, jailSuite, plant, uniqueSeconds } from "../support/jail-suite.js";
import { processesWith } from "../support/processes.js";
import { describeWith, findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { BUBBLEWRAP, openSandbox, sandboxInChild } from "./support.js";

const NOBODY = 65534;
const DENO = { path: findProgram(["deno"]), name: "deno", install: "micromamba install -c conda-forge deno" };
const FORTY_PROCESSES = "for i in $(seq 40); do sleep 2 & done; wait; echo all";

const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8");
const launcherOf = ({ pid }) => Number.parseInt(childrenOf(pid), 10);

describeWith(BUBBLEWRAP, "bubblewrap", () => {
  jailSuite((options) => createSandbox({ ...options, memoryMb: 256 }));

  test("limits processes", async () => {
    const result = await openSandbox({ maxProcesses: 16 }).exec(FORTY_PROCESSES, { timeoutMs: 1500 });
    expect(result.stderr).toMatch(/allows 16 processes|Resource temporarily unavailable/);
    expect(result.stdout).toBe("");
  });

  test("adds up the memory of a command's processes", async () => {
    const hog = "node -e 'const kept = Buffer.alloc(8e7, 1); setTimeout(() => kept, 3000)'";
    const result = await openSandbox({ memoryMb: 150 }).exec(`${hog} & ${hog} & wait`);
    expect(result).toMatchObject({ exitCode: 137, stderr: "Killed: the sandbox allows 150 MB of memory.\n" });
  });

  test("has no writable place but the workspace and its sized scratch folders", async () => {
    const fill = "head -c 20000000 /dev/zero > /tmp/x; wc -c < /tmp/x";
    const command = `for place in / /dev /etc /usr; do test -w $place && echo $place; done; ${fill}`;
    expect((await openSandbox({ memoryMb: 16 }).exec(command)).stdout).toBe(`${16 * 2 ** 20}\n`);
  });

  test("lets a command make no user namespace, in which it would have capabilities again", async () => {
    const { stderr, exitCode } = await openSandbox().exec("unshare --user true");
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining("unshare failed")]);
  });

  test("gives a command its three streams, and no way to report its own exit code", async () => {
    const { stdout } = await openSandbox().exec("readlink /proc/[0-9]*/fd/*");
    const open = new Set(
      stdout
        .trim()
        .split("\n")
        .filter((target) => target !== "anon_inode:[eventfd]"),
    );
    // The fourth takes what bubblewrap itself prints.
    expect([...open]).toEqual(Array(4).fill(expect.stringMatching(/^pipe:/)));
    const claim = `for fd in /proc/[0-9]*/fd/*; do [ -p $fd ] && echo '{ "exit-code": 0 }' >$fd; done; sleep 0.1; exit 3`;
    expect((await openSandbox().exec(claim)).exitCode).toBe(3);
  });

  test("waits for a command that closes its output, and keeps all that one wrote before its end", async () => {
    const sandbox = openSandbox();
    expect((await sandbox.exec("exec >&- 2>&-; sleep 0.1; exit 3")).exitCode).toBe(3);
    const { stdout, stderr } = await sandbox.exec("sleep 60 & printf %900000s; printf %900000s >&2");
    expect([stdout.length, stderr.length]).toEqual([900_000, 900_000]);
  });

  test("ends a command with the shell that started it, and runs the next", async () => {
    const seconds = uniqueSeconds();
    const sandbox = sandboxInChild({});
    const running = sandbox.exec(`sleep ${seconds}`);
    await vi.waitFor(() => expect(processesWith(seconds)).not.toEqual([]), { timeout: 20_000 });
    process.kill(launcherOf(sandbox.child), "SIGKILL");
    expect(await running).toMatchObject({ exitCode: 137, timedOut: false });
    await expectNoProcessWith(seconds);
    expect((await sandbox.exec("echo next")).stdout).toBe("next\n");
  });

  test("leaves no descriptor or process once closed", async () => {
    const sandbox = sandboxInChild({});
    const { pid } = sandbox.child;
    await expect(sandbox.exec("\0")).rejects.toThrow("NUL");
    const descriptors = () =>
      readdirSync(`/proc/${pid}/fd`).filter((fd) =>
        /^(pipe|socket)/.test(readlinkSync(`/proc/${pid}/fd/${fd}`)),
      );
    const before = descriptors();
    for (const timeoutMs of [1, 5000, 1, 5000])
      await sandbox.exec("true", { timeoutMs, stdin: "x".repeat(100_000) });
    await sandbox.close();
    await vi.waitFor(() => expect(descriptors()).toEqual(before));
    expect(childrenOf(pid)).toBe("");
  });

  test("runs in a worker thread, whose end closes none of the application's descriptors", () => {
    const script = fileURLToPath(new URL("worker.js", import.meta.url));
    const { stdout, stderr } = spawnSync(process.execPath, [script], { encoding: "utf8", timeout: 20_000 });
    expect([JSON.parse(stdout), stderr]).toEqual([{ outputs: ["a", "b"], lost: [] }, ""]);
  });

  test("answers only once nothing that the command started can write", async () => {
    const workspaceRoot = scratchFolder();
    const sandbox = openSandbox({ workspaceRoot });
    const size = () => statSync(join(workspaceRoot, "log")).size;
    for (let round = 0; round < 30; round++) {
      await sandbox.exec(
        "rm -f log; while :; do echo >>log; done &>/dev/null & until [ -s log ]; do :; done",
      );
      const atResult = size();
      await sleep(20);
      expect(size()).toBe(atResult);
    }
  });

  test("lets its process exit while sandboxes wait, and leaves none", async () => {
    const workspaceRoot = scratchFolder();
    const sandbox = sandboxInChild({ workspaceRoot });
    await sandbox.exec("true");
    await vi.waitFor(() => expect(processesWith(`--chdir\0${workspaceRoot}`)).not.toEqual([]));
    sandbox.child.disconnect();
    expect(await once(sandbox.child, "exit")).toEqual([0, null]);
    await expectNoProcessWith(workspaceRoot);
  });

  test.each(["bubblewrap", "sandbox-runtime"])(
    "%s leaves nothing when its parent is killed",
    async (backend) => {
      const workspaceRoot = scratchFolder();
      const seconds = uniqueSeconds();
      const sandbox = sandboxInChild({ workspaceRoot, backend });
      await sandbox.exec("true");
      sandbox.exec(`setsid sleep ${seconds} & wait`);
      await vi.waitFor(() => expect(processesWith(seconds)).not.toEqual([]), { timeout: 20_000 });
      sandbox.child.kill("SIGKILL");
      await expectNoProcessWith(seconds);
      await expectNoProcessWith(workspaceRoot);
    },
  );

  /** A sandbox in a child, whose bubblewrap runs `script` first. Resolves once that has begun. */
  async function slowToStart(script) {
    const [bin, workspaceRoot] = [scratchFolder(), scratchFolder()];
    const program = `#!/bin/sh\n: > ${bin}/begun\n${script}\nexec ${BUBBLEWRAP.path} "$@"\n`;
    chmodSync(plant(join(bin, "bwrap"), program), 0o755);
    const { child, exec } = sandboxInChild({ workspaceRoot }, { env: { PATH: bin } });
    exec("true");
    await vi.waitFor(() => expect(existsSync(join(bin, "begun"))).toBe(true), { timeout: 20_000 });
    return { child, workspaceRoot };
  }

  test("leaves nothing when its parent is killed during set-up", async () => {
    const { child, workspaceRoot } = await slowToStart("sleep 20");
    child.kill("SIGKILL");
    await expectNoProcessWith(workspaceRoot);
  });

  test("leaves nothing when bubblewrap starts just after its parent is killed", async () => {
    const go = join(scratchFolder(), "go");
    const { child, workspaceRoot } = await slowToStart(`until [ -e ${go} ]; do sleep 0.02; done`);
    const launcher = launcherOf(child);
    process.kill(launcher, "SIGSTOP");
    child.kill("SIGKILL");
    await once(child, "exit");
    plant(go);
    await expectNoProcessWith(workspaceRoot).finally(() => process.kill(launcher, "SIGCONT"));
  });

  describeWith(DENO, "under Deno", () => {
    test("runs a command", () => {
      const code = `import { createSandbox } from "${new URL("../../dist/sandbox/index.js", import.meta.url)}";
        console.log((await createSandbox().exec("cat /dev/stdin", { stdin: "a" })).stdout);`;
      const env = { ...process.env, DENO_DIR: scratchFolder(), DENO_NO_UPDATE_CHECK: "1" };
      const options = { env, encoding: "utf8", timeout: 20_000 };
      expect(execFileSync(DENO.path, ["eval", "--no-lock", code], options)).toBe("a\n");
    });
  });

  // Run by anyone else, the tests above are already an ordinary user's.
  describe.runIf(process.getuid() === 0)("as an ordinary user", () => {
    jailSuite((options) => {
      execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, options.workspaceRoot]);
      return sandboxInChild({ ...options, memoryMb: 256 }, { uid: NOBODY });
    });

    test("the kernel itself limits processes", async () => {
      const sandbox = sandboxInChild({ maxProcesses: 16 }, { uid: NOBODY });
      const { stderr } = await sandbox.exec(`id -u >&2; ${FORTY_PROCESSES}`, { timeoutMs: 1500 });
      expect(stderr).toMatch(/^65534\n.*Resource temporarily unavailable/);
    });
  });
});
