import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { createContainer } from "callseal/sandbox";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { PODMAN, startPodman } from "../support/podman.js";
import { describeWith, endWithTest } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";

const MODULE = new URL("../../dist/sandbox/index.js", import.meta.url);
const PATIENTLY = { timeout: 20_000, interval: 100 };
const failure = (code, text) => ({ code, message: expect.stringContaining(text) });

test("refuses a missing engine, with the command that installs one", async () => {
  const jail = createContainer({ image: "any", engine: join(scratchFolder(), "podman") });
  await expect(jail.exec("true")).rejects.toMatchObject(failure("runner_unavailable", "install podman"));
});

test("takes no engine from outside PATH, or from the workspace", async () => {
  const workspaceRoot = scratchFolder();
  writeFileSync(join(workspaceRoot, "podman"), "#!/bin/sh\n", { mode: 0o755 });
  vi.stubEnv("PATH", workspaceRoot);
  onTestFinished(() => vi.unstubAllEnvs());
  const jail = createContainer({ image: "any", workspaceRoot });
  await expect(jail.exec("true")).rejects.toMatchObject(failure("runner_unavailable", "neither is on PATH"));
});

test.each([
  [
    "Podman on cgroups v1",
    { host: { security: { rootless: true }, cgroupVersion: "v1", cgroupManager: "systemd" } },
  ],
  [
    "Podman without systemd",
    { host: { security: { rootless: true }, cgroupVersion: "v2", cgroupManager: "cgroupfs" } },
  ],
  ["Docker", { MemoryLimit: true, PidsLimit: false }],
])("refuses a %s that would ignore the limits", async (_, info) => {
  const engine = join(scratchFolder(), "engine");
  writeFileSync(engine, `#!/bin/sh\necho '${JSON.stringify(info)}'\n`, { mode: 0o755 });
  const jail = createContainer({ image: "any", engine });
  await expect(jail.exec("true")).rejects.toMatchObject(failure("runner_unavailable", "cannot limit"));
});

test.each([
  { image: "--privileged" },
  { memoryMb: 0 },
  { maxProcesses: -1 },
  { hiden: ["key"] },
  { hidden: "key" },
])("refuses %o", (bad) => {
  expect(() => createContainer({ image: "any", ...bad })).toThrow(Object.keys(bad)[0]);
});

describeWith(PODMAN, "a container", () => {
  let podman;
  beforeAll(() => {
    podman = startPodman();
  });

  afterAll(() => podman.stop());

  const engine = (...args) => execFileSync(podman.engine, args, { encoding: "utf8" }).trim();
  const ownedBy = (pid) => engine("ps", "-aq", `--filter=label=callseal.owner=${pid}`);

  function open(options) {
    const jail = createContainer({ engine: podman.engine, image: podman.image, ...options });
    onTestFinished(() => jail.close());
    return jail;
  }

  function workspace(name = "work") {
    const folder = join(scratchFolder(), name);
    mkdirSync(join(folder, "config"), { recursive: true });
    for (const path of [folder, join(folder, "config")]) chownSync(path, 4321, 4321);
    return folder;
  }

  function startOwner(workspaceRoot, command) {
    const program = `import { createContainer } from "${MODULE}";
      const [image, workspaceRoot, command] = process.argv.slice(1);
      await createContainer({ image, workspaceRoot }).exec(command);`;
    const args = ["--input-type=module", "-e", program, podman.image, workspaceRoot, command];
    const env = { ...process.env, CALLSEAL_CONTAINER_ENGINE: podman.engine };
    const owner = spawn(process.execPath, args, { env, cwd: workspaceRoot, stdio: "ignore" });
    endWithTest(owner);
    return owner;
  }

  test("runs a command under bash, or under sh in an image without it", async () => {
    expect((await open().exec("[[ a ]] && echo {1..3}")).stdout).toBe("1 2 3\n");
    expect((await open({ image: podman.imageWithoutBash }).exec("echo $0")).stdout).toBe("/bin/sh\n");
  });

  test("runs as the workspace's owner, with no privilege, whatever the workspace is called", async () => {
    const workspaceRoot = workspace(`it's "a",readonly,dst=x:ro $é`);
    vi.stubEnv("https_proxy", "http://canary@127.0.0.1:9");
    vi.stubEnv("NOTIFY_SOCKET", join(scratchFolder(), "canary"));
    onTestFinished(() => vi.unstubAllEnvs());
    const { stdout } = await open({ workspaceRoot }).exec(
      `id -u > who; env; cat /proc/self/status /proc/mounts
      cd /sys/fs/cgroup; echo limits $(cat memory.max pids.max memory/memory.limit_in_bytes pids/pids.max)`,
    );
    expect(readFileSync(join(workspaceRoot, "who"), "utf8")).toBe("4321\n");
    expect(stdout).toMatch(/CapBnd:\s+0+\n.*NoNewPrivs:\s+1/s);
    expect(stdout).toMatch(/^\S+ \/ \S+ ro,/m);
    expect(stdout).toContain("limits 268435456 128\n");
    expect(stdout).not.toMatch(/canary|NOTIFY_SOCKET/);
  });

  test("refuses a missing image, a workspace of root's, and a path that cannot be mounted", async () => {
    const refusal = (options) => expect(open(options).exec("true")).rejects;
    await refusal({ image: "localhost/none" }).toMatchObject(
      failure("runner_unavailable", "pull localhost/none"),
    );
    await refusal({ workspaceRoot: scratchFolder() }).toMatchObject(failure("runner_unavailable", "chown"));
    await refusal({ workspaceRoot: workspace("a\nb") }).toMatchObject(failure("invalid_option", "control"));
  });

  test("keeps hidden paths masked when they are replaced, or their folder is renamed", async () => {
    const workspaceRoot = workspace();
    const [policy, home] = ["config/policy.yaml", "home"].map((path) => join(workspaceRoot, path));
    writeFileSync(policy, "canary");
    const jail = open({ workspaceRoot, hidden: [policy, home] });
    expect((await jail.exec("mv config moved || touch home/key || echo held")).stdout).toBe("held\n");
    await vi.waitFor(() => expect(engine("ps", "-q")).toMatch(/^\w+$/), PATIENTLY);
    writeFileSync(join(home, "key"), "canary");
    writeFileSync(`${policy}.new`, "canary");
    renameSync(`${policy}.new`, policy);
    expect((await jail.exec("cat home/key config/policy.yaml; ls")).stdout).toBe("config\nhome\n");
  });

  test("passes input, output and the exit code through unchanged", async () => {
    const stdin = `${"é'\\n%s\x001 $(x)\r\n".repeat(20_000)}no line end`;
    const result = await open().exec("cat; printf 'a\\tb' >&2; exit 7", { stdin });
    expect(result).toEqual({ stdout: stdin, stderr: "a\tb", exitCode: 7, timedOut: false, truncated: false });
  });

  test("is removed on a timeout, on an abort and on close", async () => {
    const workspaceRoot = workspace();
    const jail = open({ workspaceRoot });
    const began = (name) =>
      vi.waitFor(() => expect(existsSync(join(workspaceRoot, name))).toBe(true), PATIENTLY);
    // With its helpers killed, only the engine can end the command.
    const stubborn = (name) => `kill -9 -1; hostname | tee ${name}; sleep 40`;
    const timedOut = await jail.exec(stubborn("first"), { timeoutMs: 500 });
    expect(timedOut).toMatchObject({
      timedOut: true,
      exitCode: 137,
      stdout: expect.stringMatching(/^\w{12}\n$/),
    });
    expect(engine("ps", "-aq")).not.toContain(timedOut.stdout.trim());

    const controller = new AbortController();
    const aborted = jail.exec(stubborn("second"), { signal: controller.signal }).catch((reason) => reason);
    const closed = jail.exec(stubborn("third")).catch(({ code }) => code);
    await Promise.all([began("second"), began("third")]);
    controller.abort("enough");
    expect(await aborted).toBe("enough");
    expect(engine("ps", "-aq")).not.toContain(readFileSync(join(workspaceRoot, "second"), "utf8").trim());
    await jail.close();
    expect(await closed).toBe("closed");
    expect(ownedBy(process.pid)).toBe("");
  });

  test("leaves no file in its owner's folder when memory runs out", async () => {
    const workspaceRoot = workspace();
    await once(startOwner(workspaceRoot, "node -e 'Buffer.alloc(4e8, 1)'; touch exit-$?"), "exit");
    expect(readdirSync(workspaceRoot).sort()).toEqual(["config", "exit-137"]);
  });

  test("lets an idle owner exit, ends with a dead one, and sweeps only what the dead left", async () => {
    const workspaceRoot = workspace();
    const idle = startOwner(workspaceRoot, "true");
    expect(await once(idle, "exit")).toEqual([0, null]);
    const [plain, stubborn, living] = ["touch a", "kill -9 -1; touch b", "touch c"].map((start) =>
      startOwner(workspaceRoot, `${start}; sleep 40`),
    );
    const begun = () => ["a", "b", "c"].every((name) => existsSync(join(workspaceRoot, name)));
    await vi.waitFor(() => expect(begun()).toBe(true), PATIENTLY);
    for (const owner of [plain, stubborn]) owner.kill("SIGKILL");
    await vi.waitFor(() => expect(ownedBy(idle.pid) + ownedBy(plain.pid)).toBe(""), PATIENTLY);
    expect(ownedBy(stubborn.pid)).not.toBe("");

    const elsewhere = engine("create", `--label=callseal.owner=${plain.pid}`, podman.image, "true");
    await open().exec("true");
    expect(ownedBy(stubborn.pid)).toBe("");
    expect(ownedBy(living.pid).split("\n")).toHaveLength(2);
    expect(elsewhere).toContain(ownedBy(plain.pid) || "removed");
  });
});
