// The index and its endpoints, on both databases.
import { verifyTrace } from "callseal/verify";
import { expect, onTestFinished, test, vi } from "vitest";
import { all, cutChain, livesOf, openCore, readLog, run } from "../../dist/internals/service.js";
import { agentCall, openTeam, visitor } from "../console/team.js";
import { describeOnEachStore } from "../support/postgres.js";
import { openService } from "../support/service.js";
import { asked, ended, signed } from "./entries.js";

const HOUR = 3_600_000;

async function opened(store) {
  const core = await openCore(store);
  onTestFinished(() => core.close());
  return core;
}

describeOnEachStore("activity", (newStore) => {
  test("administrators and auditors read calls, counts and a proof, and nobody else does", async () => {
    const { service, core, signIn } = await openTeam(await newStore());
    await agentCall(service, "read", { amount: 1 }, "one");
    await agentCall(service, "destructive", { amount: 2 }, "two");
    const [auditor, approver] = [await signIn("ada", "auditor"), await signIn("bo", "approver")];
    const calls = async () => (await auditor.call("activity", {})).body.calls;
    await expect.poll(calls).toMatchObject([
      { thread: "two", tool: "transfer", args: { amount: 2 }, state: "waiting" },
      { thread: "one", args: { amount: 1 }, state: "ran", authority: "policy" },
    ]);
    expect((await auditor.call("activity/summary", {})).body).toMatchObject({
      total: { calls: 2, prompts: 1, refusals: 0 },
      tools: [{ tool: "transfer", calls: 2, prompts: 1 }],
      rules: [{ tool: "transfer", why: (await calls())[0].why, prompts: 1 }],
    });
    const proof = { agent: service.agentId, thread: "one" };
    const { body: trace } = await auditor.call("activity/proof", proof);
    expect(trace.sessionId).toBe("one");
    await verifyTrace(trace, { service: core.signer.publicKey, passkeys: [] });
    for (const [path, body] of [
      ["activity", {}],
      ["activity/summary", {}],
      ["activity/proof", proof],
    ]) {
      expect((await approver.call(path, body)).status).toBe(403);
      expect((await visitor(service.url).call(path, body)).status).toBe(401);
    }
    for (const bad of [{ state: "gone" }, { before: "x" }, { from: -1 }, { text: "a" }])
      expect((await auditor.call("activity", bad)).status).toBe(400);
    expect((await auditor.call("activity", { user: "a\0%\ud800" })).body.calls).toEqual([]);
  });

  test("every filter, page and count agrees with the fold of the whole log, as two replicas index it", async () => {
    const store = await newStore();
    const cores = [await opened(store), await opened(store)];
    const start = Date.now() - 30 * HOUR;
    for (let n = 0; n < 600; n++) {
      const call = {
        agent: `a${n % 2}`,
        thread: `t${n % 7}`,
        task: `${n}`,
        tool: `tool${n % 3}`,
        user: `u${n % 5}`,
      };
      const at = start + (n >> 1) * 300_000;
      const records = [
        [ended(call, at, "ran")],
        [ended(call, at, "refused", { reason: "limit_exceeded" })],
        [asked(call, at)],
        [asked(call, at), signed(call, at + 1, `p${n % 3}`)],
      ][n % 4];
      void cores[n % 2].journal.record(...records);
    }
    for (const { journal } of cores) await journal.flush();
    await Promise.all(cores.map(({ activity }) => activity.catchUp()));
    const [{ activity, database }] = cores;
    const entries = [];
    for await (const { body } of readLog(database)) entries.push(JSON.parse(body));
    const lives = livesOf(entries, Date.now());
    expect(lives).toHaveLength(600);

    for (const filter of [
      {},
      { agent: "a1" },
      { user: "u2", tool: "tool1" },
      { thread: "t3", tool: "tool0" },
      { state: "expired" },
      { state: "refused", from: start + HOUR, to: start + 9 * HOUR },
      { approver: "p1" },
    ]) {
      const { from = 0, to = Number.POSITIVE_INFINITY, approver, ...equal } = filter;
      const wanted = lives.filter(
        (life) =>
          life.at >= from &&
          life.at < to &&
          (!approver || life.approvedBy.includes(approver)) &&
          Object.entries(equal).every(([key, value]) => life[key] === value),
      );
      const found = [];
      for (let page = {}; page.next || !page.calls; found.push(...page.calls))
        page = await activity.page({ ...filter, before: page.next });
      const byId = (a, b) => (a.id < b.id ? -1 : 1);
      expect(wanted.length).toBeGreaterThan(0);
      expect(found.toSorted(byId)).toEqual(wanted.toSorted(byId));
      expect(found.map(({ at }) => at)).toEqual(wanted.map(({ at }) => at).reverse());
      const { total, buckets, bucketMs } = await activity.summary(filter);
      const counts = (some) => ({
        calls: some.length,
        prompts: some.filter(({ request }) => request).length,
        refusals: some.filter(({ state }) => state === "refused").length,
      });
      expect(total).toEqual(counts(wanted));
      for (const { at, ...bucket } of buckets)
        expect(bucket).toEqual(counts(wanted.filter((life) => life.at >= at && life.at < at + bucketMs)));
    }
  });

  test("an answer that one replica logged finds a request that another did, and time alone expires it", async () => {
    const { service, core } = await openTeam(await newStore());
    await agentCall(service, "destructive", { amount: 1 }, "rejected");
    await agentCall(service, "destructive", { amount: 2 }, "unanswered");
    const { id } = (await core.requests.pending()).find(({ intent }) => intent.thread === "rejected");
    await core.requests.reject(id, "ada", "Too much.");
    await core.activity.catchUp();
    const threads = async (state) => (await core.activity.page({ state })).calls.map(({ thread }) => thread);
    expect([await threads("rejected"), await threads("waiting")]).toEqual([["rejected"], ["unanswered"]]);
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 1000 * HOUR);
    await core.activity.catchUp();
    const later = [await threads("expired"), await threads("waiting")];
    clock.mockRestore();
    expect(later).toEqual([["unanswered"], []]);
  });

  test("an answer says how far behind it is, and a damaged record hides no other", async () => {
    const { journal, activity, database } = await opened(await newStore());
    const call = (n) => ({ agent: "a", thread: "t", task: `${n}`, tool: "read" });
    await journal.record(...Array.from({ length: 1000 }, (_, n) => ended(call(n), Date.now(), "ran")));
    await database.write(run`update audit_records set body = '{"kind":"requested"' where seq = 5`, {
      durable: false,
    });
    vi.useFakeTimers({ toFake: ["setTimeout"] });
    const early = activity.page();
    vi.advanceTimersByTime(200);
    vi.useRealTimers();
    expect((await early).behind).toBeGreaterThan(0);
    await activity.catchUp();
    expect(await activity.summary()).toMatchObject({ total: { calls: 999 }, behind: 0 });
  });

  test("the index passes over a cut start and long gaps, and misses no record beside them", async () => {
    const { journal, activity, database, signer } = await opened(await newStore());
    const record = (length, at, from) => {
      const call = (n) => ({ agent: "a", thread: "t", task: `${from + n}`, tool: "read" });
      return journal.record(...Array.from({ length }, (_, n) => ended(call(n), at, "ran")));
    };
    const now = Date.now();
    await record(300, now - 2 * HOUR, 0);
    await record(1000, now, 300);
    const [{ writer }] = await database.read(all`select writer from audit_heads`);
    while (await journal.commit(() => cutChain(writer, now - HOUR, signer)));
    await journal.commit(() => run`delete from audit_records where seq between 601 and 1200 or seq > 1290`);
    await activity.catchUp();
    expect(await activity.summary()).toMatchObject({ total: { calls: 390 }, behind: 0 });
    await record(1, now, 1300);
    await activity.catchUp();
    expect((await activity.summary()).total.calls).toBe(391);
  });

  test("retention takes a call's arguments out of the index too", async () => {
    const store = await newStore();
    const { journal, activity, database } = await opened(store);
    const call = (task) => ({ agent: "a", thread: "t", task, tool: task });
    await journal.record(
      ended(call("old"), Date.now() - 100 * HOUR, "ran"),
      ended(call("new"), Date.now(), "ran"),
    );
    await activity.catchUp();
    expect((await activity.page()).calls).toHaveLength(2);
    const service = await openService({ ...store, retentionDays: 1 });
    // A service opens its store, and sweeps, on first use.
    await visitor(service.url).call("session");
    await expect
      .poll(() => database.read(all`select id from activity_notes`), { timeout: 10_000 })
      .toHaveLength(1);
    expect((await activity.page()).calls).toMatchObject([{ tool: "new" }]);
  });
});
