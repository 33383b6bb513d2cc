import { withPolicy } from "callseal";
import { afterEach, expect, test, vi } from "vitest";
import { callOf } from "../../dist/internals/tools.js";
import { auditLog, openSeal, spyTool } from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { callTool } from "./support.js";

const sealFor = (act, options) => openSeal({ tools: { act } }, options);
const codesOf = async (...call) => (await callTool(...call)).map(({ code }) => code);
const DOWN = { fails: { status: 503 } };
const times = (count, value) => Array(count).fill(value);

/** Throws an error with the fields in `fails`, when that is given. */
function moody() {
  return spyTool("act", undefined, ({ fails }) => {
    if (fails) throw Object.assign(new Error("Down."), fails);
    return "ok";
  });
}

afterEach(() => vi.useRealTimers());

test("an idempotent write is retried inside one claim, with the arguments that were judged", async () => {
  const seen = [];
  const tool = spyTool("act", undefined, (args) => {
    seen.push(args.n++);
    if (seen.length < 3) throw new Error("Down.");
    return "ok";
  });
  const seal = sealFor({ risk: "write", idempotent: true, retries: 5 });
  expect(await codesOf(seal, tool, [{ n: 1 }])).toEqual(["ok"]);
  expect(seen).toEqual([1, 1, 1]);
  expect((await auditLog(seal)).map(({ kind }) => kind).sort()).toEqual(["authorized", "call", "marked"]);
});

test.each([
  [{ risk: "read", retries: 2 }, {}, 3],
  [{ risk: "read", retries: 2 }, { status: 429 }, 3],
  [{ risk: "read", retries: 2 }, { status: 404 }, 1],
  [{ risk: "read", retries: 2 }, { code: "ENOENT" }, 1],
  [{ risk: "read" }, {}, 1],
  [{ risk: "write" }, {}, 1],
])("under %o, the error %o leads to %i runs", async (policy, fails, runs) => {
  const tool = moody();
  expect(await codesOf(sealFor(policy), tool, [{ fails }])).toEqual(["tool_error"]);
  expect(tool.runs).toHaveLength(runs);
});

test("a failed retry does not hide that an earlier attempt timed out", async () => {
  const tool = spyTool("act", undefined, () =>
    tool.runs.length === 1 ? new Promise(() => {}) : Promise.reject(new Error("Down.")),
  );
  const seal = sealFor({ risk: "write", idempotent: true, retries: 1, timeoutMs: 50 });
  expect(await codesOf(seal, tool, [{}])).toEqual(["outcome_unknown"]);
  expect(tool.runs).toHaveLength(2);
});

test("an open circuit refuses before approval and claim, then lets a trial decide", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const rest = () => vi.setSystemTime(Date.now() + 10_000);
  const onApproval = vi.fn();
  const seal = sealFor(
    { risk: "write", afterUntrusted: "allow", autoApprove: ({ big }) => !big },
    { onApproval },
  );
  const tool = moody();
  const options = { id: "one conversation" };
  const codesOf = async (...call) => (await callTool(...call, options)).map(({ code }) => code);
  expect(await codesOf(seal, tool, [...times(10, DOWN), {}, { big: true }])).toEqual([
    ...times(10, "tool_error"),
    ...times(2, "circuit_open"),
  ]);
  rest();
  expect(await codesOf(seal, tool, [DOWN, {}])).toEqual(["tool_error", "circuit_open"]);
  rest();
  expect(await codesOf(seal, tool, [{}, DOWN, {}])).toEqual(["ok", "tool_error", "ok"]);
  expect(onApproval).not.toHaveBeenCalled();
  expect((await auditLog(seal)).filter(({ kind }) => kind === "authorized")).toHaveLength(tool.runs.length);
});

test.each([
  [{}, "ok"],
  [{ code: "ERR_ENCODING_INVALID_ENCODED_DATA" }, "ok"],
  [{ status: 404 }, "ok"],
  [{ status: 429 }, "circuit_open"],
  [{ cause: { code: "ECONNREFUSED" } }, "circuit_open"],
])("after ten errors like %o, a valid call gets %s, and another conversation's runs", async (fails, code) => {
  const [seal, tool] = [sealFor({ risk: "read" }), moody()];
  expect((await codesOf(seal, tool, [times(10, { fails }), {}])).at(-1)).toBe(code);
  expect(await codesOf(seal, tool, [{}])).toEqual(["ok"]);
});

test("mistakes, refusals and scattered faults leave the circuit closed", async () => {
  const seal = sealFor({ risk: "read", allow: ({ denied }) => !denied });
  const faults = times(9, DOWN);
  const turns = [
    faults,
    times(12, { fails: { code: "ENOENT" } }),
    times(12, { denied: true }),
    {},
    faults,
    {},
  ];
  const found = await codesOf(seal, moody(), turns);
  expect(found).not.toContain("circuit_open");
  expect(found.at(-1)).toBe("ok");
});

test.each([
  [{ paths: ["path"] }, {}],
  [{ paths: ["path"] }, { allow: { path: { maxLength: 99 } } }],
  [{ urls: ["url"], allowedDomains: ["example.com"] }, {}],
])("an entry cannot drop a tool's own %o", async (own, entry) => {
  const spy = spyTool("act");
  const tool = withPolicy(spy, { risk: "read", ...own });
  const seal = openSeal({ workspaceRoot: scratchFolder(), tools: { act: { risk: "read", ...entry } } });
  expect(() => seal.toolNode([tool])).toThrow(/Add (paths|urls): \["(path|url)"\]/);
  await expect(callTool(seal, tool, [{ path: "/" }])).rejects.toThrow(/drops its/);
  expect(spy.runs).toEqual([]);
});

test("nor can it drop a command's check, or widen a root", () => {
  const workspaceRoot = scratchFolder();
  const seal = openSeal({ workspaceRoot, tools: { act: { risk: "code_exec" } } });
  const start = (own) => () => seal.toolNode([withPolicy(spyTool("act"), { risk: "code_exec", ...own })]);
  expect(start({ command: "line" })).toThrow('Add command: "line"');
  expect(start({ workspaceRoot: `${workspaceRoot}/inner` })).toThrow("Add workspaceRoot");
  expect(start({ workspaceRoot })).not.toThrow();
});

test("a tool learns the rule of the entry that replaced its own, and none outside a gate", async () => {
  const [own, workspaceRoot] = [scratchFolder(), scratchFolder()];
  const spy = spyTool("act", undefined, (_args, config) => callOf("act", config).rule.workspaceRoot);
  const tool = withPolicy(spy, { risk: "read", paths: ["path"], workspaceRoot: own });
  const seal = sealFor({ risk: "read", paths: ["path"], workspaceRoot });
  expect(await callTool(seal, tool, [{ path: "a" }])).toEqual([{ code: "ok", content: workspaceRoot }]);
  await expect(tool.invoke({}, { signal: new AbortController().signal })).rejects.toThrow(
    "only through a seal",
  );
});
