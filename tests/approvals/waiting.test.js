import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { openCore, run } from "../../dist/internals/service.js";
import { describeOnEachStore, describeOnPostgres } from "../support/postgres.js";
import { query } from "../support/postgres-server.js";
import { askPerson, connectAgent, signCall } from "../support/replica.js";
import { openService } from "../support/service.js";

const LISTENERS = "from pg_stat_activity where datname = current_database() and query like 'listen %'";

/** A pending request, and two more processes' views of its store. */
async function pending(store) {
  const agent = await connectAgent(await openService(store));
  const [waiting, answering] = [await openCore(store), await openCore(store)];
  onTestFinished(() => Promise.all([waiting.close(), answering.close()]));
  return { agent, waiting, answering, id: await askPerson(agent, "task") };
}

/** No poll and no second look happen until the test moves the clock. */
function stopTimers() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
}

async function until(isMet) {
  while (!(await isMet())) await new Promise(setImmediate);
}

const isListening = async ({ database }) =>
  (await query(database, `select 1 ${LISTENERS} and state = 'idle'`)).length > 0;

/** Resolves once `core` has read the request as pending this many times. */
function afterReads(core, count) {
  const read = vi.spyOn(core.database, "read");
  return until(() => read.mock.settledResults.filter(({ type }) => type === "fulfilled").length >= count);
}

describeOnEachStore("a waiter", (newStore) => {
  test("is woken by an answer in its own process with no poll", async () => {
    const store = await newStore();
    const { waiting, id } = await pending(store);
    stopTimers();
    const asleep = afterReads(waiting, store.database ? 2 : 1);
    const settled = waiting.requests.settled(id);
    await asleep;
    await waiting.requests.edit(id, { set: {} }, "test");
    await expect(settled).resolves.toBeUndefined();
  });

  test("is woken by a poll that reads the latest answers, and no pending request", async () => {
    const { agent, waiting, answering, id } = await pending(await newStore());
    for (let n = 0; n < 5; n++) await askPerson(agent, `other-${n}`);
    vi.spyOn(waiting.database, "listen").mockReturnValue({ hearsAll: false, close() {} });
    stopTimers();
    const asleep = afterReads(waiting, 1);
    const settled = waiting.requests.settled(id);
    await asleep;
    await answering.requests.reject(id, "test");
    vi.advanceTimersByTime(40);
    await settled;
    const statuses = waiting.database.read.mock.settledResults[1].value.map(({ status }) => status);
    expect(statuses).toContain("rejected");
    expect(statuses).not.toContain("pending");
  });

  test("finds an answer from a machine whose clock is far behind", async () => {
    const { waiting, answering, id } = await pending(await newStore());
    vi.spyOn(waiting.database, "listen").mockReturnValue({ hearsAll: true, close() {} });
    stopTimers();
    const asleep = afterReads(waiting, 1);
    const settled = waiting.requests.settled(id);
    await asleep;
    await answering.journal.commit(() => run`update requests set status = 'rejected', answered_at = 1`);
    vi.advanceTimersByTime(30_000);
    await expect(settled).resolves.toBeUndefined();
  });

  test("is woken when the request expires", async () => {
    const { waiting, answering, id } = await pending(await newStore());
    await answering.journal.commit(() => run`update requests set expires_at = ${Date.now() + 200}`);
    await waiting.requests.settled(id);
    expect((await waiting.requests.find(id)).status).toBe("expired");
  });
});

describeOnPostgres("a listener", (newStore) => {
  test("hears another replica's answer, and misses none while its connection is lost", async () => {
    const store = await newStore();
    const { agent, waiting, answering, id } = await pending(store);
    const second = await askPerson(agent, "second");
    stopTimers();
    const asleep = afterReads(waiting, 4);
    const settled = [id, second].map((each) => waiting.requests.settled(each));
    await asleep;
    await answering.requests.reject(id, "test");
    await settled[0];

    await query(store.database, `select pg_terminate_backend(pid) ${LISTENERS}`);
    await until(async () => !(await isListening(store)));
    // With no time on it, the poll cannot find this answer.
    await query(store.database, "update requests set status = 'rejected'");
    vi.advanceTimersByTime(1000);
    await settled[1];
    expect(await isListening(store)).toBe(true);
    vi.advanceTimersByTime(1000);
    await until(async () => !(await isListening(store)));
  });

  test("hears nothing of a call that needs no person, and not the id that opens a request's page", async () => {
    const { agent, waiting, answering, id } = await pending(await newStore());
    const heard = [];
    await new Promise((missed) => {
      const listening = waiting.database.listen({ heard: (payload) => heard.push(payload), missed });
      onTestFinished(() => listening.close());
    });
    expect((await agent.verify(await signCall(agent, "alone"))).status).toBe("claimed");
    await answering.requests.reject(id, "test");
    await vi.waitUntil(() => heard.length > 0);
    expect(heard).toEqual([expect.not.stringContaining(id)]);
  });

  test("does not keep a finished process alive", async () => {
    const internals = new URL("../../dist/internals/service.js", import.meta.url);
    const program = `import { openPostgres } from "${internals}";
      const database = await openPostgres(process.argv[1]);
      const alive = setInterval(() => {}, 1000);
      database.listen({ heard() {}, missed: () => (console.log("listening"), clearInterval(alive)) });`;
    const words = ["--input-type=module", "-e", program, (await newStore()).database];
    const { stdout } = await promisify(execFile)(process.execPath, words, { timeout: 20_000 });
    expect(stdout).toBe("listening\n");
  });
});
