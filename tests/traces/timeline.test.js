import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { testApprover } from "callseal/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { bank, PASSKEY, pay } from "../gate/bank.js";
import { firstPending, workshop, write } from "../teams/workshop.js";
import { callseal, fourCalls, saved } from "./support.js";

const jsonLines = ({ stdout }) => stdout.split("\n").filter(Boolean).map(JSON.parse);
const textOf = (markup) =>
  markup
    .replace(/<[^>]+>/g, " ")
    .replace(/\s+/g, " ")
    .trim();

async function timelineOf(trace) {
  const file = saved(trace);
  expect(await callseal("trace", file, "--html", `${file}.html`)).toMatchObject({ status: 0 });
  const page = readFileSync(`${file}.html`, "utf8");
  const parts = (pattern) => Array.from(page.matchAll(pattern), ([part]) => textOf(part));
  return {
    page,
    rows: parts(/<summary>.*?<\/summary>/gs),
    counts: parts(/<ul class="counts">.*?<\/ul>/gs)[0],
  };
}

test("the timeline has one line a call, under the counts", async () => {
  const { page, rows, counts } = await timelineOf((await fourCalls()).trace);
  expect(counts).toBe("4 Calls 2 Ran 1 Refused 1 Rejected");
  expect(rows).toEqual([
    expect.stringMatching(/pay amount=1 Ran .*own signature\.$/),
    expect.stringMatching(/pay amount=20 Ran .* Signed by \w/),
    expect.stringMatching(/pay amount=30 Rejected It was rejected by/),
    expect.stringMatching(/pay amount=500 Refused \w+ .*\.$/),
  ]);
  expect(textOf(page)).toMatch(/A person was asked \S+ Signed by .* Started \S+ Ran/);
  expect(page).not.toMatch(/policy_decision|authorized_action/);
});

test("it tells of a grant, and of the calls under it", async () => {
  const { seal, start, wake } = workshop([write("a"), write("b")]);
  await start();
  const [ann, id] = [await testApprover(seal, { name: "ann" }), await firstPending(seal)];
  await ann.grant(id, { calls: 3 });
  await wake();
  await ann.revoke(id);
  const { page, rows } = await timelineOf(await seal.trace("thread"));
  expect(rows).toEqual(Array(2).fill(expect.stringMatching(/ Ran .* Grant signed by ann$/)));
  expect(textOf(page)).toMatch(/ann signed a grant for up to 3 calls to pay.* revoked the grant for pay\./);
});

test("a call is shown as it stood at the export, and its text stays text", async () => {
  const note = "</code><script>x</script>\u001b[2J\u202e\nforged";
  const schema = z.object({ note: z.string(), cookie: z.string() });
  const { seal, start } = bank(PASSKEY, { schema, turns: [{ name: "pay", args: { note, cookie: "hush" } }] });
  await start();
  const dayBefore = (time) => new Date(Date.parse(time) - 86_400_000).toISOString();
  const trace = JSON.stringify(await seal.trace("thread")).replace(/\d{4}-[\d-]+T[\d:.]+Z/g, dayBefore);
  const { page, counts } = await timelineOf(trace);
  expect(counts).toBe("1 Call 0 Ran 0 Refused 1 Waiting");
  const { stdout } = await callseal("trace", saved(trace), "--calls");
  expect(stdout.trim().split("\n")).toHaveLength(4);
  for (const unsafe of ["hush", "\u001b", "\u202e"]) expect(page + stdout).not.toContain(unsafe);
  expect(page).not.toContain("<script");
});

test.each(["sqlite", "postgres"])("it reads a trace that 0.1.0 wrote on %s", async (store) => {
  const file = fileURLToPath(new URL(`../compat/releases/0.1.0/${store}-trace.json`, import.meta.url));
  const { rows } = await timelineOf(readFileSync(file, "utf8"));
  expect(rows).toEqual([expect.stringMatching(/pay amount=\d+.* Ran .* Signed by operator$/)]);
});

test("a foreign or a damaged trace shows its events, and lists no calls", async () => {
  const { trace } = await fourCalls();
  const damaged = (from, to) => JSON.parse(JSON.stringify(trace).replaceAll(from, to));
  const others = [
    { ...trace, callseal: undefined },
    damaged('"passes"', '"gone"'),
    damaged('"tool":"pay"', '"tool":7'),
    damaged('"timestamp":"2', '"timestamp":"x'),
  ];
  for (const other of others) {
    expect((await timelineOf(other)).rows).toHaveLength(trace.events.length);
    const { status, stderr } = await callseal("trace", saved(other), "--calls");
    expect([status, stderr]).toEqual([1, expect.stringContaining("does not hold calls")]);
  }
});

test("an export can leave out the arguments of calls that took no signature", async () => {
  const { seal } = await fourCalls();
  const flags = ["--thread", "thread", "--home", seal.home, "--signed-arguments-only"];
  const { stdout } = await callseal("audit", "export", ...flags);
  expect(stdout).not.toContain('"amount": 500');
  const calls = jsonLines(await callseal("trace", saved(stdout), "--json"));
  expect(calls.map(({ args }) => args?.amount)).toEqual([1, 20, 30, undefined]);
});

test("such an export leaves out what a rule said of those arguments", async () => {
  const require = ({ args }) => {
    throw new Error(`No account takes ${args.amount}.`);
  };
  const rules = [{ require, message: "The account is closed." }];
  const { seal, start } = bank({ risk: "write", rules }, { turns: [pay(7654321)] });
  await start();
  expect(JSON.stringify(await seal.trace("thread"))).toContain("takes 7654321");
  const flags = ["--thread", "thread", "--home", seal.home, "--signed-arguments-only"];
  const { stdout } = await callseal("audit", "export", ...flags);
  expect(stdout).toContain("condition_failed");
  expect(stdout).not.toMatch(/7654321|is closed/);
});

test("a call that has its signatures, and has not run, is shown as approved", async () => {
  const { seal, start } = bank({ ...PASSKEY, quorum: 2 });
  await start();
  const [{ id }] = await seal.pending();
  const rowsAfter = async (name) => {
    await (await testApprover(seal, { name })).approve(id);
    return (await timelineOf(await seal.trace("thread"))).rows;
  };
  expect(await rowsAfter("ann")).toEqual([expect.stringMatching(/Waiting .* waits for another signature/)]);
  expect(await rowsAfter("bo")).toEqual([expect.stringContaining("Approved, not yet run")]);
});

test("a trace and the log list the same calls, under each filter", async () => {
  const { seal, trace } = await fourCalls();
  const file = saved(trace);
  const all = jsonLines(await callseal("trace", file, "--json"));
  const cases = [
    [[], [1, 20, 30, 500]],
    [
      ["--outcome", "ran", "--tool", "pay", "--from", "1h", "--agent", all[0].agent],
      [1, 20],
    ],
    [["--approver", all[1].approvedBy[0]], [20]],
    [
      ["--from", new Date(all[1].at).toISOString(), "--to", new Date(all[3].at).toISOString()],
      [20, 30],
    ],
    [["--user", "nobody"], []],
  ];
  for (const [flags, amounts] of cases) {
    const commands = [
      ["trace", file],
      ["audit", "calls", "--home", seal.home],
    ];
    const [traced, logged] = await Promise.all(commands.map((args) => callseal(...args, "--json", ...flags)));
    expect(jsonLines(traced).map(({ args }) => args.amount)).toEqual(amounts);
    expect([logged.status, jsonLines(logged)]).toEqual([0, jsonLines(traced)]);
  }
});

test("audit calls lists the newest, and says that there are more", async () => {
  const turns = [Array.from({ length: 120 }, (_, index) => pay(index, `call-${index}`)), pay(999)];
  const { seal, start } = bank({ risk: "read" }, { turns });
  await start();
  const list = (...flags) => callseal("audit", "calls", "--home", seal.home, ...flags);
  const { stdout, stderr } = await list();
  expect(stdout).toMatch(/^TIME \(UTC\) +OUTCOME +CALL +REASON\n/);
  expect(stdout).toMatch(
    /Ran +pay amount=999 +The policy let it run\.\n\nCalls: 100\. Ran: 100\. Refused: 0\.\n$/,
  );
  expect(stderr).toContain("older calls");
  expect(jsonLines(await list("--json"))).toHaveLength(121);
  expect((await list("--thread", "other")).stdout).toBe("No calls match.\n");
  for (const bad of [
    ["--from", "2026-02-30"],
    ["--to", "soon"],
    ["--outcome", "fine"],
  ])
    expect(await list(...bad)).toMatchObject({ status: 2, stderr: expect.stringContaining(bad[0]) });
});

test("a trace has an unsigned call's arguments, without their secrets", async () => {
  const key = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
  const turns = ["pay", "no_such_tool"].map((name) => ({
    name,
    args: { note: `use ${key}`, order: "A-17" },
  }));
  const schema = z.object({ note: z.string(), order: z.string() });
  const { seal, start } = bank({ risk: "read" }, { schema, turns });
  await start();
  const trace = JSON.stringify(await seal.trace("thread"));
  expect(trace).toContain("A-17");
  expect(trace).not.toContain(key);
});

test("a rule's failure does not quote an argument that the log masks", async () => {
  const args = { password: "correct horse", pin: 482193, order: "A-17" };
  const schema = z.object({ password: z.string(), pin: z.number(), order: z.string() });
  const require = ({ args }) => {
    throw new Error(`No account for ${args.order} opens with ${args.password} or ${args.pin}.`);
  };
  const rules = [{ require }, { require: "{'a': true}[args.password]" }];
  const { seal, start } = bank({ risk: "write", rules }, { schema, turns: [{ name: "pay", args }] });
  await start();
  const trace = JSON.stringify(await seal.trace("thread"));
  expect(trace).toContain("No account for A-17");
  expect(trace).not.toMatch(/correct horse|482193/);
});
