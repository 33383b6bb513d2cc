import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createSeal } from "callseal";
import { readTrace, verifyReceipt, verifyTrace } from "callseal/verify";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { deepseekStandIn } from "../support/deepseek.js";
import { describeOnPostgres } from "../support/postgres.js";
import { query } from "../support/postgres-server.js";
import { endWithTest } from "../support/programs.js";
import { connectAgent, payCall } from "../support/replica.js";
import { scratchFolder } from "../support/scratch.js";
import {
  codingAgent,
  commandLine,
  linkFrom,
  openApp,
  openMcp,
  pay,
  save,
  serve,
  topUp,
  WAYS,
} from "./app.js";
import { setClock } from "./clock.js";
import { unpack } from "./fixture.js";
import { approve } from "./passkey.js";

const RELEASES = fileURLToPath(new URL("releases", import.meta.url));
const callseal = commandLine();
const records = (lines) =>
  lines
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

describe.each(readdirSync(RELEASES))("what %s stored", (release) => {
  const fixture = join(RELEASES, release);
  const read = (name) => readFileSync(join(fixture, name), "utf8");
  const stored = JSON.parse(read("stored.json"));
  beforeAll(() => setClock(stored.at + 60_000));

  function restore() {
    const folder = scratchFolder();
    unpack(fixture, folder);
    return folder;
  }

  /** The application, and in `prompts` each request for a person that it makes anew. */
  function reopen(folder, store, options) {
    const prompts = [];
    const app = openApp(folder, store, { onApproval: (request) => prompts.push(request), ...options });
    onTestFinished(app.close);
    return { ...app, prompts };
  }

  /** `open()` resolves to the application on a fresh copy, with the command line's `flags` for its store. */
  function carriesOn(store, open) {
    const { passkey, pending } = stored[store];
    const keys = JSON.parse(read(`${store}-keys.json`));

    describe.each(WAYS[store])("through %s", (way) => {
      test.each([
        ["a paused call", "paused", 500],
        ["a subagent's paused call", "nested", 503],
      ])("%s waits, and runs once the stored passkey signs", async (_, name, amount) => {
        const { thread, runs, prompts } = await open();
        const paused = thread(name, way);
        expect(await paused.wake()).toBe("paused");
        const requests = await paused.pending();
        expect(requests).toMatchObject(pending.filter((request) => request.thread === paused.id));
        expect(runs).toEqual([]);
        await approve(passkey, requests[0].url);
        expect(await paused.wake()).toEqual([`Ran pay ${amount}`]);
        expect({ runs, prompts }).toEqual({ runs: [pay(amount)], prompts: [] });
      });

      test("two parallel calls each wait for their own signature", async () => {
        const { thread, runs, prompts } = await open();
        const parallel = thread("parallel", way);
        const requests = await parallel.pending();
        const sign = (amount) => approve(passkey, requests.find(({ args }) => args.amount === amount).url);
        await sign(502);
        expect(await parallel.wake()).toBe("paused");
        expect(runs).toEqual([pay(502)]);
        await sign(501);
        expect((await parallel.wake()).sort()).toEqual(["Ran pay 501", "Ran pay 502"]);
        expect({ runs, prompts }).toEqual({ runs: [pay(502), pay(501)], prompts: [] });
      });

      test("an approved call runs once, with no new prompt", async () => {
        const { thread, runs, prompts } = await open();
        const approved = thread("approved", way);
        expect(await approved.wake()).toEqual(["Ran pay 504"]);
        expect(await approved.replay()).toEqual(["Ran pay 504"]);
        expect({ runs, prompts }).toEqual({ runs: [pay(504)], prompts: [] });
      });

      test("a finished call is replayed from the ledger, and still counts in its thread's limit", async () => {
        const { thread, runs, seal } = await open();
        const finished = thread("finished", way);
        expect(await finished.replay()).toEqual(["Ran pay 5"]);
        expect(runs).toEqual([]);
        // LangGraph did send the call to the gate again.
        expect(JSON.stringify(await seal.trace(finished.id))).toContain('"replayed"');
        expect(await finished.ask(pay(6))).toEqual(["Ran pay 6"]);
        expect(await finished.ask(pay(7))).toEqual(["limit_exceeded"]);
      });
    });

    test("a window keeps its total, and a rejected call stays rejected", async () => {
      const { thread, runs } = await open();
      expect(await thread("new").ask(topUp(41))).toEqual(["limit_exceeded"]);
      expect(await thread("new").ask(topUp(40))).toEqual(["Ran top_up 40"]);
      expect(await thread("rejected").wake()).toEqual(["rejected"]);
      expect(runs).toEqual([topUp(40)]);
    });

    test("a grant covers the calls that it had left, and no more", async () => {
      const { thread, runs } = await open();
      const granted = thread("granted");
      for (const path of ["notes/b", "notes/c"])
        expect(await granted.ask(save(path))).toEqual([`Ran save /workspace/${path}`]);
      expect(await granted.ask(save("notes/d"))).toBe("paused");
      expect(runs).toHaveLength(2);
    });

    test("a thread keeps its mark, even with its checkpoints gone", async () => {
      const { thread, forget, prompts } = await open();
      await forget(thread("marked"));
      expect(await thread("marked").ask(pay(1))).toBe("paused");
      expect(prompts).toMatchObject([{ why: expect.stringContaining("inbox") }]);
    });

    test("the log keeps every record, goes on and verifies", async () => {
      const { thread, seal, flags } = await open();
      const signed = thread("signed");
      await signed.ask(pay(8));
      const trace = await seal.trace(signed.id);
      await verifyTrace(trace, keys);
      const receipts = trace.events.flatMap(({ data }) => data.receipt ?? []);
      expect(receipts.map(({ intent }) => intent.args.amount)).toEqual([506, 8]);
      await seal.close();

      const [, shown] = await Promise.all(["verify", "show"].map((verb) => callseal(["audit", verb], flags)));
      const [before, after] = [records(read(`${store}-log.jsonl`)), records(shown)];
      expect(after.slice(0, before.length)).toMatchObject(before);
      expect(after.slice(before.length)).toContainEqual(
        expect.objectContaining({ tool: "pay", outcome: "ran" }),
      );
    });

    test("an exported trace and its receipt verify, unless they are changed", async () => {
      const { raw } = readTrace(read(`${store}-trace.json`));
      await verifyTrace(raw, keys);
      const [receipt] = raw.events.flatMap(({ data }) => data.receipt ?? []);
      expect(receipt.approvals).toHaveLength(1);
      await verifyReceipt(receipt, keys);
      receipt.intent.args.amount++;
      await expect(async () => verifyReceipt(receipt, keys)).rejects.toMatchObject({
        code: "verification_failed",
      });
      await expect(async () => verifyTrace(raw, keys)).rejects.toMatchObject({ code: "verification_failed" });
    });
  }

  describe("in a home", () => {
    carriesOn("sqlite", () => {
      const folder = restore();
      const flags = { home: join(folder, "home") };
      return { ...reopen(folder, "sqlite", flags), flags };
    });

    test("a call that has its signature, and has not run, is listed as approved", async () => {
      const lives = records(await callseal(["audit", "calls", "--json"], { home: join(restore(), "home") }));
      const signed = lives.filter(({ thread }) => thread.endsWith("-approved"));
      expect(new Set(signed.map(({ state }) => state))).toEqual(new Set(["approved"]));
    });

    test("the first project to open the default home keeps its agent", async () => {
      const folder = restore();
      renameSync(join(folder, "home"), join(folder, "callseal"));
      vi.stubEnv("CALLSEAL_HOME", undefined).stubEnv("XDG_DATA_HOME", folder);
      onTestFinished(() => vi.unstubAllEnvs());
      const { thread, runs, seal } = reopen(folder, "sqlite");
      expect(seal.home).toBe(join(folder, "callseal"));
      expect(await thread("finished").replay()).toEqual(["Ran pay 5"]);
      expect(await thread("approved").wake()).toEqual(["Ran pay 504"]);
      expect(runs).toEqual([pay(504)]);
    });
  });

  describeOnPostgres("in a shared service", (newStore) => {
    async function open() {
      const folder = restore();
      const flags = { ...(await newStore()), key: join(folder, "shared-service-key.json") };
      await query(flags.database, read("postgres.sql"));
      const { url, close } = await serve(flags);
      onTestFinished(close);
      const service = { url, apiKey: stored.postgres.apiKey, agentKey: join(folder, "worker-key.json") };
      return { ...reopen(folder, "postgres", { home: join(folder, "home"), service }), flags, service };
    }
    carriesOn("postgres", open);

    test("an agent's count of effects goes on, so that no read cached before the upgrade is good again", async () => {
      const { flags, service } = await open();
      const [{ effects }] = await query(
        flags.database,
        "select cast(max(effects) as int) as effects from agents",
      );
      const agent = await connectAgent(service);
      onTestFinished(() => agent.close());
      expect(effects).toBeGreaterThan(0);
      expect(await agent.challenge(payCall("task"), 1)).toMatchObject({ effects });
    });

    test("its people, API key, agent and delegation are listed, and the delegation binds", async () => {
      const { thread, flags } = await open();
      const listed = async ([group, rows]) =>
        expect(JSON.parse(await callseal([group, "list", "--json"], flags))).toMatchObject(rows);
      await Promise.all(Object.entries(stored.postgres.lists).map(listed));
      expect(await thread("new").ask(pay(1001))).toEqual(["amount_exceeds_policy"]);
    });
  });

  test("the policy file gives the same verdicts", () => {
    const seal = createSeal({ policy: join(fixture, "policy.yaml") });
    onTestFinished(() => seal.close());
    const calls = [
      { name: "inbox" },
      pay(100),
      pay(101),
      pay(5001),
      save("../a"),
      { name: "drop_all" },
      { name: "other" },
    ];
    expect(calls.map(({ name, args = {} }) => seal.check(name, args))).toMatchObject([
      { verdict: "allow", reason: "allowed" },
      { verdict: "agent", reason: "signature_required" },
      { verdict: "passkey", reason: "outside_auto_approve" },
      { verdict: "deny", reason: "condition_failed" },
      { verdict: "deny", reason: "path_outside_workspace" },
      { verdict: "passkey", reason: "passkey_required" },
      { verdict: "deny", reason: "no_policy" },
    ]);
  });

  test("the MCP lock file is still accepted, and still pins", async () => {
    const folder = restore();
    async function connect() {
      const { tools, withheld, close } = await openMcp(folder);
      await close();
      return { tools: tools.map(({ name }) => name), withheld };
    }
    expect(await connect()).toEqual({ tools: ["db_get"], withheld: [] });
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    writeFileSync(join(folder, "mcp-tools.json"), read("mcp-tools.json").replace("Gets", "Drops"));
    expect(await connect()).toEqual({ tools: [], withheld: [{ name: "db_get", reason: "changed" }] });
  });

  describe("for the coding agent", () => {
    async function resume(...args) {
      const [folder, model] = [restore(), await deepseekStandIn(["Carried on."])];
      onTestFinished(model.close);
      const command = callseal(["agent", "--thread", ...args], codingAgent(folder, model));
      endWithTest(command.child);
      return { folder, model, command };
    }

    test("a finished thread goes on with its history and its cost", async () => {
      const { model, command } = await resume(stored.codingAgent.finished, "--message", "And now?");
      expect(await command).toMatch(/Carried on\..*3 requests/s);
      const history = model.requests[0].body.messages.slice(1);
      expect(history.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant", "user"]);
      expect(JSON.stringify(history)).toMatch(/Multiply\..*6 \* 7.*42.*It is 42\..*And now\?/);
    });

    test("a paused thread shows its link again, and runs the command once it is signed", async () => {
      const { folder, command } = await resume(stored.codingAgent.paused);
      await approve(stored.sqlite.passkey, await linkFrom(command));
      expect(await command).toMatch(/signed with a passkey.*Carried on\./s);
      expect(readFileSync(join(folder, "project/effects"), "utf8")).toBe("once\n");
    });
  });
});
