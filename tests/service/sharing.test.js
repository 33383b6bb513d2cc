// A seal for each request, as in a server that never closes them.
import { execFile } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import Sqlite from "better-sqlite3";
import { createSeal } from "callseal";
import { testService } from "callseal/testing";
import { builtinTools } from "callseal/tools";
import { expect, onTestFinished, test, vi } from "vitest";
import { bank, heldBody, PASSKEY, SIGNED } from "../gate/bank.js";
import { actor, callTool, folderWith, isRunning } from "../runners/support.js";
import { ask, auditLog, CLI, codes, openSeal, spyTool, thread } from "../support/agents.js";
import { describeWith, findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";

const PATIENTLY = { timeout: 15_000 };
const READ = { tools: { read: { risk: "read" } } };
const onLinux = test.runIf(process.platform === "linux");
const read = async (seal) => (await callTool(seal, spyTool("read"), [{}]))[0].code;
const opens = (url) =>
  fetch(url, { headers: { connection: "close" } }).then(
    ({ ok }) => ok,
    () => false,
  );

function descriptors(kind) {
  const links = readdirSync("/proc/self/fd").map((fd) => `/proc/self/fd/${fd}`);
  return links.filter((link) => existsSync(link) && readlinkSync(link).startsWith(kind)).length;
}

/** The running processes whose command line holds `text`. */
function processes(text) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return isRunning(pid) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(text);
    } catch {
      return false;
    }
  });
}

function children() {
  return readFileSync(`/proc/self/task/${process.pid}/children`, "utf8")
    .split(" ")
    .filter((pid) => pid && isRunning(pid));
}

/** Gives the function that lets a minute pass. Until then timers run as usual. */
function clock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true, advanceTimeDelta: 5 });
  onTestFinished(() => vi.useRealTimers());
  return () => vi.advanceTimersByTimeAsync(61_000);
}

onLinux("seals on one home share a connection and a chain, and are collected", async () => {
  const [home, passMinute] = [scratchFolder(), clock()];
  const request = async () => {
    const seal = createSeal({ policy: READ, home });
    expect(await read(seal)).toBe("ok");
    return new WeakRef(seal.middleware());
  };
  const gates = [await request(), ...(await Promise.all(Array.from({ length: 29 }, request)))];
  expect(descriptors(home)).toBe(3);
  setFlagsFromString("--expose-gc");
  await vi.waitFor(
    () => {
      runInNewContext("gc")();
      expect(gates.filter((gate) => gate.deref()).length).toBeLessThanOrEqual(2);
    },
    { ...PATIENTLY, interval: 200 },
  );
  await passMinute();
  await vi.waitFor(() => expect(descriptors(home)).toBe(0), PATIENTLY);
  const { stdout } = await promisify(execFile)(process.execPath, [CLI, "audit", "verify", "--home", home]);
  expect(stdout.match(/^ {2}head /gm)).toHaveLength(1);
  expect(Number(/Records: (\d+)/.exec(stdout)[1])).toBeGreaterThanOrEqual(30);
});

onLinux("closing one seal ends its own waits only, and the last frees the home", async () => {
  const first = bank(PASSKEY);
  const second = first.redeploy(PASSKEY);
  const ended = expect(first.seal.run(first.agent, ask(), thread("a"))).rejects.toThrow("was closed while");
  const running = second.seal.run(second.agent, ask(), thread("b"));
  await vi.waitFor(async () => expect(await second.seal.pending()).toHaveLength(2), PATIENTLY);
  await second.start("c");
  await first.seal.close();
  await ended;
  const [{ url }] = await second.seal.pending();
  expect(await opens(url)).toBe(true);
  await second.approve();
  expect(codes(await running)).toEqual(["ok"]);
  await second.seal.close();
  expect(await opens(url)).toBe(false);
});

test("a closed seal's records are written, though another keeps the store open", async () => {
  const home = scratchFolder();
  await openSeal(READ, { home }).pending();
  const leaves = openSeal(READ, { home });
  await read(leaves);
  expect(await auditLog(leaves)).toContainEqual(expect.objectContaining({ tool: "read", outcome: "ran" }));
});

onLinux("idleness ends no running call and no pending link, and an idle seal opens again", async () => {
  const passMinute = clock();
  const held = heldBody();
  const slow = bank({ ...SIGNED, timeoutMs: 600_000 }, { body: held.body });
  const running = slow.start();
  await held.started;
  const { seal, start, wake, reject } = bank(PASSKEY);
  await start();
  const [{ url }] = await seal.pending();
  await passMinute();
  await passMinute();
  expect(await opens(url)).toBe(true);
  held.finish("paid");
  expect(codes(await running)).toEqual(["ok"]);
  expect(codes(await slow.start("again"))).toEqual(["ok"]);
  await reject();
  await passMinute();
  await vi.waitFor(async () => expect(await opens(url)).toBe(false), PATIENTLY);
  expect(codes(await wake())).toEqual(["rejected"]);
});

test("a home that is deleted and made again is opened afresh, by old seals and new", async () => {
  const rule = { ...SIGNED, limits: [{ calls: 1, per: "1h" }] };
  const old = bank(rule);
  expect(codes(await old.start("a"))).toEqual(["ok"]);
  rmSync(old.seal.home, { recursive: true });
  const fresh = old.redeploy(rule);
  expect(codes(await fresh.start("b"))).toEqual(["ok"]);
  expect(codes(await old.start("c"))).toEqual(["limit_exceeded"]);
  const log = await auditLog(old.seal);
  expect(log.filter(({ kind }) => kind === "call").map(({ thread }) => thread)).toEqual(["b", "c"]);

  rmSync(join(old.seal.home, "agent-key.json"));
  expect(codes(await old.redeploy(rule).start("d"))).toEqual(["ok"]);
});

onLinux("seals on one shared service share its sockets, unless their settings differ", async () => {
  const service = await testService();
  onTestFinished(service.close);
  const home = scratchFolder();
  const before = descriptors("socket:");
  const seals = Array.from({ length: 20 }, () => openSeal(READ, { home, service }));
  for (const seal of seals) expect(await read(seal)).toBe("ok");
  expect(descriptors("socket:") - before).toBeLessThanOrEqual(10);
  await seals[0].close();
  expect(await read(seals[1])).toBe("ok");
  expect(await read(openSeal(READ, { home, service: { ...service, apiKey: "wrong" } }))).toBe(
    "gate_unavailable",
  );
});

onLinux(
  "a module's variables never reach another seal, and few of its children wait",
  async () => {
    const passMinute = clock();
    const module = join(
      folderWith({ "count.mjs": "let calls = 0; export default () => ++calls;" }),
      "count.mjs",
    );
    const [home, tool] = [scratchFolder(), actor({ risk: "read" }, module)];
    for (let request = 0; request < 10; request++) {
      const replies = await callTool(openSeal(undefined, { home }), tool, [{ value: 1 }, { value: 2 }]);
      expect(replies.map(({ content }) => content)).toEqual(["1", "2"]);
    }
    await vi.waitFor(() => expect(processes(module)).toHaveLength(8), PATIENTLY);
    await passMinute();
    await vi.waitFor(() => expect(processes(module)).toEqual([]), PATIENTLY);
  },
  60_000,
);

test("a policy file that changes is read again by the next seal", () => {
  const policy = join(scratchFolder(), "policy.yaml");
  const verdicts = ["read ", "write"].map((risk) => {
    writeFileSync(policy, `tools: { pay: { risk: ${risk} } }`);
    return openSeal(policy).check("pay", {}).verdict;
  });
  expect(verdicts).toEqual(["allow", "agent"]);
});

test("a second load of the package adds no exit listener", async () => {
  await openSeal(READ).pending();
  const listeners = process.listenerCount("exit");
  const copy = join(scratchFolder(), "callseal");
  const root = new URL("../../", import.meta.url);
  for (const name of ["dist", "package.json"])
    cpSync(new URL(name, root), join(copy, name), { recursive: true });
  symlinkSync(new URL("node_modules", root), join(copy, "node_modules"));
  const again = createRequire(import.meta.url)(join(copy, "dist/index.js"));
  expect(again.createSeal).not.toBe(createSeal);
  const seal = again.createSeal({ home: scratchFolder() });
  await seal.pending();
  expect(process.listenerCount("exit")).toBe(listeners);
  await seal.close();
});

const BUBBLEWRAP = {
  path: findProgram(["bwrap"]),
  name: "bubblewrap",
  install: "sudo apt install bubblewrap",
};

describeWith(BUBBLEWRAP, "built-in tools", () => {
  function request(workspaceRoot, home) {
    const seal = openSeal({ workspaceRoot }, { home });
    const tools = builtinTools({ workspaceRoot, dangerous: true });
    const call = async (name, args) =>
      (
        await callTool(
          seal,
          tools.find((tool) => tool.name === name),
          [args],
        )
      )[0].content;
    return { seal, call, execute: (command) => call("execute", { command }) };
  }

  test("requests share sandboxes and children, until they are idle or the last one closes", async () => {
    const [workspace, home, passMinute] = [scratchFolder(), scratchFolder(), clock()];
    new Sqlite(join(workspace, "data.db")).exec("create table t (a)").close();
    const waiting = () => [
      ...processes(workspace),
      ...children().filter((pid) => processes("query-sql").includes(pid)),
    ];
    const requests = Array.from({ length: 6 }, () => request(workspace, home));
    const use = async ({ call, execute }) => {
      expect(await execute("echo hello")).toContain("hello");
      expect(await call("query_sql", { path: "data.db", sql: "select 7" })).toContain("[[7]]");
    };
    for (const each of requests) await use(each);
    expect(waiting().length).toBeGreaterThan(0);
    expect(waiting().length).toBeLessThanOrEqual(7);
    await passMinute();
    await vi.waitFor(() => expect(waiting()).toEqual([]), PATIENTLY);
    for (const { seal } of requests.slice(1)) await seal.close();
    await use(requests[0]);
    await requests[0].seal.close();
    await vi.waitFor(() => expect(waiting()).toEqual([]), PATIENTLY);
  }, 60_000);

  test("a seal gets no sandbox that shows or lets through more than its own would", async () => {
    const [workspace, home] = [scratchFolder(), scratchFolder()];
    expect(await request(workspace, home).execute("echo hello")).toContain("hello");
    const inside = request(workspace, join(workspace, "state"));
    expect(await inside.execute("echo hello; ls state")).not.toContain("agent-key.json");
    mkdirSync(join(workspace, ".git"));
    expect(await request(workspace, home).execute("touch .git/config")).toContain("Read-only file system");
  });
});
