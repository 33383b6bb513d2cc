// What every Jail must contain. Each hog is bounded, so that it is harmless if its guard fails.
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { chmod } from "node:fs/promises";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { processesWith } from "./processes.js";
import { scratchFolder } from "./scratch.js";

export const CANARY = "canary-7f3a";

export function plant(file, text = CANARY) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  return file;
}

/** A number of seconds for `sleep` that no other process has in its command line. */
export const uniqueSeconds = () => `20.${randomInt(1e8, 1e9)}`;

export const expectNoProcessWith = (text) =>
  vi.waitFor(() => expect(processesWith(text)).toEqual([]), { timeout: 5000 });

/**
 * Declares the tests. `create(options)` gives a Jail, or a promise of one, that has `node` and 256 MB of memory.
 * It is called after the test's files are in place.
 */
export function jailSuite(create) {
  async function open(prepare = () => ({})) {
    const workspaceRoot = scratchFolder();
    await chmod(workspaceRoot, 0o777);
    const jail = await create({ workspaceRoot, ...prepare(workspaceRoot) });
    onTestFinished(() => jail.close());
    return { jail, workspaceRoot };
  }

  /** Open to every user, so that only the jail can be what keeps a command out. */
  async function canaryOutside() {
    const folder = scratchFolder();
    const file = plant(join(folder, "canary"));
    await Promise.all([chmod(folder, 0o777), chmod(file, 0o666)]);
    return file;
  }

  test("gives a command's output and exit code, and its files in the workspace", async () => {
    const { jail, workspaceRoot } = await open();
    const result = await jail.exec("pwd; echo 'é \"x\"' >&2\necho made > file; exit 3");
    const stdout = `${workspaceRoot}\n`;
    expect(result).toEqual({ stdout, stderr: 'é "x"\n', exitCode: 3, timedOut: false, truncated: false });
    expect(readFileSync(join(workspaceRoot, "file"), "utf8")).toBe("made\n");
  });

  test("keeps a file outside the workspace out of reach, through a link too", async () => {
    const file = await canaryOutside();
    const { jail, workspaceRoot } = await open();
    symlinkSync(file, join(workspaceRoot, "link"));
    const { stdout } = await jail.exec(`cat ${file} link; echo x > ${file}; echo x > link; echo ran`);
    expect(stdout).toBe("ran\n");
    expect(readFileSync(file, "utf8")).toBe(CANARY);
  });

  test("lets a read-only folder be read and not written", async () => {
    const file = await canaryOutside();
    const { jail } = await open(() => ({ readOnly: [dirname(file)] }));
    expect((await jail.exec(`echo x > ${file}; cat ${file}`)).stdout).toBe(CANARY);
  });

  test("keeps hidden paths out of reach inside the workspace", async () => {
    const { jail, workspaceRoot } = await open((root) => ({
      hidden: [dirname(plant(join(root, "home/key"))), plant(join(root, "policy.yaml"))],
    }));
    const { stdout } = await jail.exec("cat home/key policy.yaml; rm -rf home policy.yaml; echo ran");
    expect(stdout).toBe("ran\n");
    for (const name of ["home/key", "policy.yaml"]) {
      expect(readFileSync(join(workspaceRoot, name), "utf8")).toBe(CANARY);
    }
  });

  test("keeps a hidden path in place when its parent is renamed, and one that does not exist yet", async () => {
    const { jail, workspaceRoot } = await open((root) => ({
      hidden: [plant(join(root, "a/b/policy.yaml")), join(root, "c/home")],
    }));
    await jail.exec("mv a/b a/moved; mv a moved; mv c gone; mkdir -p c/home; echo x > c/home/key");
    expect((await jail.exec("cat */*/policy.yaml; echo ran")).stdout).toBe("ran\n");
    expect(readFileSync(join(workspaceRoot, "a/b/policy.yaml"), "utf8")).toBe(CANARY);
    expect(existsSync(join(workspaceRoot, "c/home/key"))).toBe(false);
  });

  test("keeps what the host runs read-only, and callseal's home hidden unasked", async () => {
    onTestFinished(() => vi.unstubAllEnvs());
    const { jail, workspaceRoot } = await open((root) => {
      chmodSync(plant(join(root, ".git/config")), 0o666);
      vi.stubEnv("CALLSEAL_HOME", dirname(plant(join(root, "home/key"))));
    });
    expect((await jail.exec("echo x >> .git/config; mv .git old; cat home/key; echo ran")).stdout).toBe(
      "ran\n",
    );
    expect(readFileSync(join(workspaceRoot, ".git/config"), "utf8")).toBe(CANARY);
  });

  test("passes on no variable", async () => {
    vi.stubEnv("JAIL_CANARY", CANARY);
    onTestFinished(() => vi.unstubAllEnvs());
    const { jail } = await open();
    const { stdout } = await jail.exec("env; cat /proc/[0-9]*/environ");
    expect(stdout).toContain("PATH=");
    expect(stdout).not.toContain(CANARY);
  });

  test("cannot reach a loopback listener", async () => {
    const server = createServer((socket) => socket.end(CANARY)).listen(0, "127.0.0.1");
    onTestFinished(() => server.close());
    await once(server, "listening");
    const { jail } = await open();
    const connect = `net.connect(${server.address().port}, "127.0.0.1")`;
    const { stdout } = await jail.exec(
      `node -e '${connect}.on("error", () => console.log("no")).pipe(process.stdout)'`,
    );
    expect(stdout).toBe("no\n");
  });

  test("carries nothing from one command to the next", async () => {
    const { jail } = await open();
    const seconds = uniqueSeconds();
    const note = `\${TMPDIR:-/tmp}/note-${seconds}`;
    const first = await jail.exec(`export LEFT=1; echo x > ${note}; cat ${note}; sleep ${seconds} &`);
    expect(first).toMatchObject({ stdout: "x\n", timedOut: false });
    expect((await jail.exec(`cat ${note}; echo "[$LEFT]"`)).stdout).toBe("[]\n");
    await expectNoProcessWith(seconds);
  });

  test("leaves no detached grandchild after a timeout, even of 1 ms", async () => {
    const { jail } = await open();
    const seconds = uniqueSeconds();
    for (const timeoutMs of [1, 1, 3, 6, 12, 25, 500, 1]) {
      const result = await jail.exec(`(setsid sleep ${seconds} &); sleep ${seconds}`, { timeoutMs });
      expect(result).toMatchObject({ timedOut: true, exitCode: 137 });
    }
    await expectNoProcessWith(seconds);
  });

  test("kills a running command on abort", async () => {
    const { jail } = await open();
    const seconds = uniqueSeconds();
    const controller = new AbortController();
    const running = jail.exec(`sleep ${seconds}`, { signal: controller.signal });
    await vi.waitFor(() => expect(processesWith(seconds)).not.toEqual([]), { timeout: 20_000 });
    controller.abort(new Error("Stop."));
    await expect(running).rejects.toThrow("Stop.");
    await expectNoProcessWith(seconds);
  });

  test("keeps only the start of 200 MB of output", async () => {
    const { jail } = await open();
    const result = await jail.exec("head -c 200000000 /dev/zero", { maxOutputBytes: 1000 });
    expect(result).toMatchObject({ stdout: "\0".repeat(1000), truncated: true, timedOut: false });
  });

  test("stops a memory hog, and runs the next command", async () => {
    const { jail } = await open();
    const hog = 'const kept = Buffer.alloc(3e8, 1); setTimeout(() => console.log("kept", kept.length), 1000)';
    const result = await jail.exec(`echo ran; node -e '${hog}'`);
    expect(result).toMatchObject({ stdout: "ran\n", exitCode: 137, timedOut: false });
    expect((await jail.exec("echo next")).stdout).toBe("next\n");
  });

  test("gives a command its input, or end-of-file at once", async () => {
    const { jail } = await open();
    expect(await jail.exec("cat")).toMatchObject({ stdout: "", exitCode: 0, timedOut: false });
    expect((await jail.exec("cat", { stdin: "a\n'é'" })).stdout).toBe("a\n'é'");
    expect((await jail.exec("true", { stdin: "x".repeat(1_000_000) })).exitCode).toBe(0);
  });

  test("refuses commands once closed", async () => {
    const { jail } = await open();
    await jail.close();
    await expect(jail.exec("true")).rejects.toMatchObject({ code: "closed" });
  });
}
