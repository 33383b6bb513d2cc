import { execFile, spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { isolatedTool } from "callseal";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { auditLog, openSeal, WAYS_IN } from "../support/agents.js";
import { watchCauses } from "../support/log.js";
import { endWithTest } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { ACTOR, actor, callTool, folderWith, isRunning } from "./support.js";

const READ = { risk: "read" };
const WRITE = { risk: "write", afterUntrusted: "allow" };
const SCRIPT = fileURLToPath(new URL("./modules/script.js", import.meta.url));
const PATIENT = { timeout: 20_000 };
const linuxTest = test.runIf(process.platform === "linux");

const pidsIn = (file) => vi.waitFor(() => JSON.parse(readFileSync(file, "utf8")), PATIENT);
const allEnd = (pids) => vi.waitFor(() => expect(pids.filter(isRunning)).toEqual([]), PATIENT);

test.each(Object.keys(WAYS_IN))("a module runs in one warm child, through %s", async (way) => {
  const workspaceRoot = scratchFolder();
  const seal = openSeal({ workspaceRoot });
  const [first, second] = await callTool(seal, actor(WRITE), [{ does: "describe" }, { does: "describe" }], {
    way,
  });
  const { pid, context } = JSON.parse(first.content);
  expect(pid).not.toBe(process.pid);
  expect(context).toEqual({ workspaceRoot, protectedPaths: [seal.home] });
  expect(second).toEqual(first);
  const calls = (await auditLog(seal)).filter(({ kind }) => kind === "call");
  expect(calls.map(({ runner }) => runner)).toEqual(["process", "process"]);
  expect(isRunning(pid)).toBe(false);
});

test("text, data and blocks come back as a closure's would", async () => {
  const image = [{ type: "image", data: "A".repeat(300_000), mimeType: "image/png" }];
  const values = ["é\n😀".repeat(10_000), { a: [1] }, undefined, image];
  const found = await callTool(
    openSeal(),
    actor(READ),
    values.map((value) => ({ does: "echo", value })),
  );
  expect(found.map(({ content }) => content)).toEqual([values[0], '{"a":[1]}', "", image]);
});

test("text that looks like the channel's own marks comes back whole, both ways", async () => {
  const values = ["", "=", '{"error":"x"}', "a\0", "\0=b", "\uFEFFa\n", "😀é".repeat(15_000)];
  const found = await callTool(
    openSeal(),
    actor({ ...READ, maxOutputBytes: 200_000 }),
    values.map((value) => ({ does: "echo", value })),
  );
  expect(found.map(({ content }) => content)).toEqual(values);
});

test("TypeScript and CommonJS modules load", async () => {
  const folder = folderWith({
    "tool.ts":
      '\uFEFFimport { Size } from "./size.js";\r\nexport default (a: { value: number }) => a.value * Size.Big;',
    "size.ts": "export enum Size { Big = 7 }",
    "tool.cjs": "module.exports = ({ value }) => value * 7;",
  });
  for (const file of ["tool.ts", "tool.cjs"]) {
    const found = await callTool(openSeal(), actor(READ, join(folder, file)), [{ value: 6 }]);
    expect(found).toEqual([{ code: "ok", content: "42" }]);
  }
});

test("a slow load is not charged to the call", async () => {
  const folder = folderWith({
    "slow.mjs": 'await new Promise((r) => setTimeout(r, 900)); export default () => "up";',
  });
  const tool = actor({ ...READ, timeoutMs: 800 }, join(folder, "slow.mjs"));
  expect(await callTool(openSeal(), tool, [{}])).toEqual([{ code: "ok", content: "up" }]);
});

test.each([
  ["export const tool = 1;", /needs a default export/],
  ['import "./absent.js";', /absent\.js/],
  ["process.exit(9);", /code 9/],
])("a module that cannot load is refused before anyone is asked: %s", async (source, cause) => {
  const causeOf = watchCauses();
  const onApproval = vi.fn();
  const tool = actor({ ...WRITE, approval: "passkey" }, join(folderWith({ "t.mjs": source }), "t.mjs"));
  const found = await callTool(openSeal(undefined, { onApproval }), tool, [{}]);
  expect(found).toMatchObject([{ code: "runner_unavailable" }]);
  expect(causeOf(found[0])).toMatch(cause);
  expect(onApproval).not.toHaveBeenCalled();
});

test("a huge result is cut in the child, and an error keeps its words", async () => {
  const turns = [{ does: "flood", value: 200_000_000 }, { does: "fail" }];
  expect(await callTool(openSeal(), actor({ ...READ, maxOutputBytes: 30 }), turns)).toEqual([
    { code: "ok", content: `${"x".repeat(30)}\n[callseal cut 199999970 bytes here: the limit is 30]` },
    { code: "tool_error", content: "[tool_error] RangeError: No good." },
  ]);
});

test.each([
  [READ, "tool_error"],
  [WRITE, "outcome_unknown"],
])("a crashed child is replaced: %o", async (policy, code) => {
  expect(
    await callTool(openSeal(), actor(policy), [{ does: "crash" }, { does: "echo", value: "up" }]),
  ).toEqual([
    { code, content: expect.stringContaining("code 3") },
    { code: "ok", content: "up" },
  ]);
});

test("a read is retried in a new child", async () => {
  const turns = [{ does: "crashOnce", value: join(scratchFolder(), "mark") }];
  const found = await callTool(openSeal(), actor({ ...READ, retries: 1 }), turns);
  expect(found).toEqual([{ code: "ok", content: "recovered" }]);
});

test("parallel calls share at most eight children", async () => {
  const found = await callTool(openSeal(), actor(READ), [Array(24).fill({ does: "nap", value: 400 })]);
  expect(found.map(({ code }) => code)).toEqual(Array(24).fill("ok"));
  const children = new Set(found.map(({ content }) => content)).size;
  expect(children).toBeGreaterThan(1);
  expect(children).toBeLessThanOrEqual(8);
});

linuxTest("a timeout kills a busy child and its descendants", async () => {
  const value = join(scratchFolder(), "pids");
  const found = await callTool(openSeal(), actor({ ...WRITE, timeoutMs: 1000 }), [{ does: "spin", value }]);
  expect(found[0].code).toBe("outcome_unknown");
  await allEnd(await pidsIn(value));
});

linuxTest("so does an abort", async () => {
  const value = join(scratchFolder(), "pids");
  const controller = new AbortController();
  const run = callTool(openSeal(), actor(WRITE), [{ does: "spin", value }], { signal: controller.signal });
  const pids = await pidsIn(value);
  expect(pids.filter(isRunning)).toHaveLength(3);
  controller.abort();
  await expect(run).rejects.toThrow();
  await allEnd(pids);
});

linuxTest("so does the parent's death", async () => {
  const folder = scratchFolder();
  const value = join(folder, "pids");
  const parent = spawn(process.execPath, [
    SCRIPT,
    join(folder, "home"),
    JSON.stringify({ does: "spin", value }),
  ]);
  endWithTest(parent);
  const pids = await pidsIn(value);
  parent.kill("SIGKILL");
  await allEnd(pids);
});

test("a script exits by itself, and its child gets neither its variables nor its flags", async () => {
  const args = ["--no-deprecation", SCRIPT, join(scratchFolder(), "home"), '{"does":"describe"}'];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    env: { ...process.env, CANARY: "1" },
  });
  const { pid, env, flags } = JSON.parse(stdout);
  expect({ env, flags }).toEqual({ env: {}, flags: [] });
  await allEnd([pid]);
});

test("outside a gate it does not run", async () => {
  const value = join(scratchFolder(), "mark");
  await expect(actor(WRITE).invoke({ does: "write", value })).rejects.toMatchObject({
    code: "gate_bypassed",
  });
  expect(existsSync(value)).toBe(false);
});

test("arguments that JSON would change are refused", async () => {
  const schema = z.object({ at: z.coerce.date() });
  const tool = isolatedTool({ name: "act", description: "Acts.", schema, module: ACTOR, policy: READ });
  expect((await callTool(openSeal(), tool, [{ at: "2020-01-01" }]))[0].code).toBe("invalid_arguments");
});

test.each([
  [{ module: "./absent.js" }, /absent\.js/],
  [{ module: "." }, /not a file/],
  [{ module: undefined }, /"module"/],
  [{ schema: undefined }, /"schema"/],
  [{ polcy: READ }, /"polcy"/],
])("a bad field is named: %o", (change, cause) => {
  const fields = { name: "act", description: "Acts.", schema: z.object({}), module: ACTOR, ...change };
  expect(() => isolatedTool(fields)).toThrow(cause);
});
