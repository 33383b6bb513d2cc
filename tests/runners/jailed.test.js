import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { commandTool } from "../../dist/internals/tools.js";
import { BUBBLEWRAP } from "../sandbox/support.js";
import { auditLog, openSeal } from "../support/agents.js";
import { watchLog } from "../support/log.js";
import { PODMAN, startPodman } from "../support/podman.js";
import { describeWith } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { actor, callTool, folderWith } from "./support.js";

function shell(policy, workspaceRoot) {
  const schema = z.object({ command: z.string(), stdin: z.string().optional() });
  return commandTool({
    name: "sh",
    description: "Runs.",
    schema,
    policy,
    workspaceRoot,
    toCommand: (args) => args,
  });
}

function jailTests(where) {
  function ownedFolder(files) {
    const folder = folderWith(files);
    // A container never runs as root.
    if (where.runner === "container") execFileSync("chown", ["-R", "65534:65534", folder]);
    return folder;
  }

  test("a module writes to the workspace, and cannot read the home or policy inside it", async () => {
    const root = ownedFolder({ "policy.yaml": "workspaceRoot: . # canary\n", "home/note": "canary" });
    const seal = openSeal(join(root, "policy.yaml"), { home: join(root, "home") });
    const reads = ["policy.yaml", "home/note"].map((value) => ({ does: "read", value }));
    const turns = [{ does: "write", value: "out" }, { does: "chatter" }, ...reads];
    const found = await callTool(seal, actor({ risk: "write", ...where }), turns);
    expect(found[1]).toEqual({ code: "ok", content: "quiet" });
    expect(readFileSync(join(root, "out"), "utf8")).toBe("written");
    expect(JSON.stringify(found)).not.toContain("canary");
    expect((await auditLog(seal)).find(({ kind }) => kind === "call").runner).toBe(where.runner);
  });

  test("a TypeScript module gets its imports and packages, and nothing else of its project", async () => {
    const project = ownedFolder({
      ".env": "KEY=canary",
      "src/settings.json": "{}",
      "node_modules/two/index.js": "module.exports = 2;",
      "src/it's.ts": `import { existsSync } from "node:fs";
        import { twice } from "../lib/twice.js";
        export default (args: { value: string[] }) => [twice(21), ...args.value.map(existsSync)];`,
      "lib/twice.ts": 'import two from "two"; export const twice = (n: number) => n * two;',
    });
    const tool = actor({ risk: "read", ...where }, join(project, "src/it's.ts"));
    const value = [".env", "src/settings.json"].map((name) => join(project, name));
    expect(await callTool(openSeal(), tool, [{ value }])).toEqual([
      { code: "ok", content: "[42,false,false]" },
    ]);
  });

  test("a module finds its packages through a node_modules that is a link", async () => {
    const packages = ownedFolder({ "two/index.js": "module.exports = 2;" });
    const project = ownedFolder({ "tool.mjs": 'import two from "two"; export default () => two;' });
    symlinkSync(packages, join(project, "node_modules"));
    const tool = actor({ risk: "read", ...where }, join(project, "tool.mjs"));
    expect(await callTool(openSeal(), tool, [{}])).toEqual([{ code: "ok", content: "2" }]);
  });

  test("a module that only reads cannot write to the workspace", async () => {
    const workspaceRoot = ownedFolder({ note: "hello" });
    const turns = ["write", "read"].map((does) => ({ does, value: join(workspaceRoot, "note") }));
    expect(
      await callTool(openSeal({ workspaceRoot }), actor({ risk: "read", ...where }), turns),
    ).toMatchObject([{ code: "tool_error" }, { content: "hello" }]);
  });

  test("a module's crash or timeout leaves the outcome unknown", async () => {
    const tool = actor({ risk: "write", timeoutMs: 2500, ...where });
    expect(await callTool(openSeal(), tool, [{ does: "crash" }, { does: "spin" }])).toEqual([
      { code: "outcome_unknown", content: expect.stringContaining("code 3") },
      { code: "outcome_unknown", content: expect.stringContaining("2500 ms") },
    ]);
  });

  test("a command's reply gives its exit code, both streams, any cut, and what it printed before a timeout", async () => {
    const root = ownedFolder({});
    const tool = shell({ risk: "code_exec", maxOutputBytes: 100, timeoutMs: 1500, ...where }, root);
    const [both, flood, slow] = await callTool(openSeal(), tool, [
      { command: "tee copy; echo bad >&2; exit 2", stdin: "in" },
      { command: "seq 100000; echo last >&2" },
      { command: "echo begun; sleep 60" },
    ]);
    expect(both).toEqual({ code: "ok", content: "Exit code: 2\nOutput:\nin\nStandard error:\nbad\n" });
    expect(existsSync(join(root, "copy"))).toBe(true);
    expect(flood.content).toMatch(/^Exit code: 0\nThe output was cut at 100 bytes.*\nlast\n$/s);
    expect(slow).toEqual({ code: "outcome_unknown", content: expect.stringContaining("begun") });
  });
}

describeWith(BUBBLEWRAP, "in a sandbox", () => {
  jailTests({ runner: "sandbox" });

  test("failing commands do not open the circuit", async () => {
    const found = await callTool(
      openSeal(),
      shell({ risk: "code_exec" }),
      Array(12).fill({ command: "false" }),
    );
    expect(found.at(-1)).toEqual({ code: "ok", content: "Exit code: 1\nThere was no output." });
  });
});

describeWith(PODMAN, "in a container", () => {
  const where = { runner: "container" };
  let podman;
  beforeAll(() => {
    podman = startPodman();
    where.image = podman.image;
    process.env.CALLSEAL_CONTAINER_ENGINE = podman.engine;
  }, 60_000);
  afterAll(() => {
    delete process.env.CALLSEAL_CONTAINER_ENGINE;
    podman.stop();
  }, 60_000);
  jailTests(where);

  test("a command that the policy read as bash never runs under sh", async () => {
    const run = (policy) =>
      callTool(openSeal(), shell({ risk: "code_exec", ...where, ...policy }), [{ command: "echo $0" }]);
    const image = podman.imageWithoutBash;
    expect(await run({ command: "command" })).toMatchObject([
      { content: expect.stringContaining("/bin/bash") },
    ]);
    expect(await run({ image })).toMatchObject([{ content: expect.stringContaining("/bin/sh") }]);
    const logged = watchLog();
    expect(await run({ image, command: "command" })).toMatchObject([{ code: "runner_unavailable" }]);
    expect(logged()).toContain("needs bash");
  });
});

test("a missing runner refuses before anyone is asked, and nothing weaker runs", async () => {
  const value = join(scratchFolder(), "mark");
  vi.stubEnv("CALLSEAL_CONTAINER_ENGINE", join(scratchFolder(), "absent"));
  onTestFinished(() => vi.unstubAllEnvs());
  const onApproval = vi.fn();
  const tool = actor({ risk: "destructive", runner: "container", image: "localhost/absent" });
  const logged = watchLog();
  expect(await callTool(openSeal(undefined, { onApproval }), tool, [{ does: "write", value }])).toMatchObject(
    [{ code: "runner_unavailable" }],
  );
  expect(logged()).toContain("install podman");
  expect(onApproval).not.toHaveBeenCalled();
  expect(existsSync(value)).toBe(false);
});
