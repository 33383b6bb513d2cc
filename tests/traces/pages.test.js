import { expect, onTestFinished, test, vi } from "vitest";
import { all, cutChain, exportTrace, openCore, run } from "../../dist/internals/service.js";
import { describeOnEachStore } from "../support/postgres.js";

describeOnEachStore("a later trace", (newStore) => {
  /** Two thousand records, in which "mine" is the 450th. */
  async function walkedLog() {
    const core = await openCore(await newStore());
    onTestFinished(core.close);
    const add = (thread) => core.journal.record({ kind: "marked", agent: "agent", thread, tool: "web" });
    for (let seq = 1; seq <= 2000; seq++) add(seq === 450 ? "mine" : `other ${seq}`);
    await exportTrace(core, "nobody's");
    const summary = async () => {
      const { events } = await exportTrace(core, "mine");
      return { records: events.at(-1).data.records, logHasGaps: events[0].data.logHasGaps };
    };
    return { core, add, summary, sql: (text) => core.journal.commit(() => run([text])) };
  }

  test("reads only its thread's pages and the new records", async () => {
    const { core, add, summary } = await walkedLog();
    const read = vi.spyOn(core.database, "read");
    for (const records of [2, 3]) {
      read.mockClear();
      add("mine");
      expect(await summary()).toEqual({ records, logHasGaps: false });
      const replies = await Promise.all(read.mock.results.map(({ value }) => value));
      expect(replies.flat().filter((row) => row?.body)).toHaveLength(200 + records - 1);
    }
  });

  test.each([
    "delete from audit_records where seq = 450",
    "update audit_records set thread = null, body = replace(body, 'mine', 'not') where seq = 450",
    "delete from audit_heads",
    "insert into audit_records select writer, 2001, at, thread, body, hash, args_id from audit_records where seq = 450",
  ])("is not signed after: %s", async (change) => {
    const { summary, sql } = await walkedLog();
    await sql(change);
    await expect(summary()).rejects.toMatchObject({ code: "verification_failed" });
  });

  const recordsRead = async (core, work) => {
    const read = vi.spyOn(core.database, "read");
    await work();
    const replies = await Promise.all(read.mock.results.map(({ value }) => value));
    read.mockRestore();
    return replies.flat().filter((row) => row?.body).length;
  };

  test("reads only its thread's pages in a process's first export", async () => {
    const store = await newStore();
    const writer = await openCore(store);
    for (let seq = 1; seq <= 2010; seq++) {
      const thread = seq === 450 ? "mine" : "other";
      const written = writer.journal.record({ kind: "marked", agent: "agent", thread, tool: "web" });
      if (seq % 70 === 0) await written;
    }
    await writer.close();
    const core = await openCore(store);
    onTestFinished(core.close);
    expect(await recordsRead(core, () => exportTrace(core, "mine"))).toBe(210);
    expect(await recordsRead(core, () => exportTrace(core, "mine"))).toBe(200);
  });

  test.each([
    "delete from audit_pages",
    "update audit_pages set threads = ''",
    "update audit_pages set threads = '', mac = ''",
  ])("is whole, and mends the summaries, after: %s", async (change) => {
    const { core, summary, sql } = await walkedLog();
    await sql(change);
    expect(await summary()).toEqual({ records: 1, logHasGaps: false });
    expect(await recordsRead(core, summary)).toBe(200);
  });

  test("is whole when one page's summary stands in for another's", async () => {
    const { summary, sql } = await walkedLog();
    await sql(
      "update audit_pages set (threads, mac) = (select threads, mac from audit_pages where page = 0)",
    );
    expect(await summary()).toEqual({ records: 1, logHasGaps: false });
  });

  test("declares a cut", async () => {
    const { core, summary } = await walkedLog();
    const [{ writer }] = await core.database.read(all`select writer from audit_heads`);
    await core.journal.commit(() => cutChain(writer, Number.POSITIVE_INFINITY, core.signer));
    expect(await core.database.read(all`select page from audit_pages`)).toHaveLength(9);
    expect(await summary()).toEqual({ records: 1, logHasGaps: true });
  });

  test("declares lost records each time", async () => {
    const { core, add, summary } = await walkedLog();
    core.journal.record({ kind: "records_lost", count: 1 });
    add("other");
    for (const _time of [1, 2]) expect(await summary()).toEqual({ records: 1, logHasGaps: true });
  });
});
