import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CallsealError } from "callseal";
import { expect, onTestFinished, test, vi } from "vitest";
import { all, first, homeFiles, openCore, readLog, run, verifyLog } from "../../dist/internals/service.js";
import { describeOnEachStore, describeOnPostgres } from "../support/postgres.js";
import { query } from "../support/postgres-server.js";
import { scratchFolder } from "../support/scratch.js";

async function open(store, options) {
  const core = await openCore(store, options);
  onTestFinished(() => core.close().catch(() => {}));
  return core;
}

const put = (name, value = "") => run`insert into people (name, role) values (${name}, ${value})`;
const names = async ({ database }) =>
  (await database.read(all`select name from people order by name`)).map(({ name }) => name);
const verify = ({ database, signer }) => verifyLog(database, { service: signer.publicKey, passkeys: [] });

test("what is deleted from SQLite does not stay in its file", async () => {
  const home = scratchFolder();
  const core = await open({ home });
  await core.journal.commit(() => put("name", "private ".repeat(5000)));
  await core.journal.commit(() => run`delete from people`);
  await core.close();
  expect(readFileSync(homeFiles(home).database).includes("private")).toBe(false);
});

describeOnEachStore("the store", (newStore) => {
  test("gives back text and large integers as they were written", async () => {
    const { database, journal } = await open(await newStore());
    const row = { counter: `'; $1 ? \\ "😀"`, at: Number.MAX_SAFE_INTEGER };
    await journal.commit(
      () => run`insert into usage (counter, at, total) values (${row.counter}, ${row.at}, '')`,
    );
    expect(await database.read(all`select counter, at from usage`)).toEqual([row]);
    expect(await database.read(first`select count(*) as n, sum(at) as at from usage`)).toEqual({
      n: 1,
      at: row.at,
    });
  });

  test("lets openers that start together share one key and lose no update", async () => {
    const store = await newStore();
    const cores = await Promise.all([open(store), open(store), open(store)]);
    expect(new Set(cores.map(({ signer }) => signer.publicKey)).size).toBe(1);
    await cores[0].journal.commit(() => put("count", "0"));
    function* increment(log) {
      const { role } = yield* first`select role from people`;
      yield* run`update people set role = ${String(Number(role) + 1)}`;
      log({ kind: "records_lost", count: 0 });
    }
    await Promise.all(
      cores.map(async ({ journal }) => {
        for (let round = 0; round < 20; round++) await journal.commit(increment);
      }),
    );
    expect(await cores[1].database.read(first`select role from people`)).toEqual({ role: "60" });
    expect(await verify(cores[2])).toMatchObject({ records: 60 });
  });

  test("rolls back a change that refuses, and keeps its neighbours", async () => {
    const core = await open(await newStore());
    function* refusing() {
      yield* put("b");
      throw new CallsealError("conflict", "No.");
    }
    const changes = [() => put("a"), refusing, () => put("c")];
    const results = await Promise.allSettled(changes.map((change) => core.journal.commit(change)));
    expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
    expect(await names(core)).toEqual(["a", "c"]);
  });

  test("reports a failed statement whose rows nobody reads, and then recovers", async () => {
    const core = await open(await newStore());
    function* twice() {
      yield* put("a");
      yield* put("a");
    }
    await expect(core.journal.commit(twice)).rejects.toMatchObject({ code: "store_unavailable" });
    await core.journal.commit(() => put("b"));
    expect(await names(core)).toEqual(["b"]);
  });

  test("logs and finds a thread of any name", async () => {
    const core = await open(await newStore());
    const long = Array.from({ length: 5000 }, (_, index) => index * 7919).join("");
    for (const thread of ["a\0b", "\ud800", long]) {
      core.journal.record({ kind: "rejected", thread });
      await core.journal.flush();
      const found = [];
      for await (const { body } of readLog(core.database, thread)) found.push(JSON.parse(body).thread);
      expect(found).toEqual([thread]);
    }
    expect(await verify(core)).toMatchObject({ records: 3 });
  });

  test("refuses a second service key", async () => {
    const [store, key] = [await newStore(), join(scratchFolder(), "key.json")];
    await open({ ...store, key });
    const other = join(scratchFolder(), "other.json");
    await open({ ...(await newStore()), key: other });
    for (const wrong of [undefined, other, `${key}.typo`]) {
      await expect(open({ ...store, key: wrong })).rejects.toThrow(
        wrong ? "another service key" : "started with",
      );
    }
  });

  test("refuses a newer schema, and a store that is not there when it only looks", async () => {
    const store = await newStore();
    await expect(open(store, { create: false })).rejects.toThrow(/Check --(home|database)/);
    await (await open(store)).journal.commit(() => run`insert into migrations values (999, 0)`);
    await expect(open(store)).rejects.toThrow("Upgrade callseal");
  });
});

describeOnPostgres("the driver", (newStore) => {
  test("blames a value that cannot be stored on its own change alone", async () => {
    const core = await open(await newStore());
    const [bad] = await Promise.allSettled(["a\0", "b"].map((name) => core.journal.commit(() => put(name))));
    expect(bad.reason.code).toBe("invalid_request");
    expect(await names(core)).toEqual(["b"]);
  });

  test("outlives its connections, and sets up the new ones", async () => {
    const store = await newStore();
    const core = await open(store);
    await names(core);
    await query(
      store.database,
      "select pg_terminate_backend(pid, 5000) from pg_stat_activity where application_name = 'callseal'",
    );
    await vi.waitFor(() => core.journal.commit(() => put("a")));
    expect(await names(core)).toEqual(["a"]);
    const planning = first`select current_setting('enable_seqscan') as scans, current_setting('jit') as jit`;
    expect(await core.database.read(planning)).toEqual({ scans: "off", jit: "off" });
  });

  test("commits durably, with a limit on a frozen writer, whatever the database's defaults", async () => {
    const store = await newStore();
    await query(
      store.database,
      `alter database ${new URL(store.database).pathname.slice(1)} set synchronous_commit = off`,
    );
    const { journal } = await open(store);
    const settings = () => first`select current_setting('synchronous_commit') as sync,
      current_setting('idle_in_transaction_session_timeout') as frozen`;
    expect(await journal.commit(settings, { durable: false })).toEqual({ sync: "on", frozen: "5s" });
  });

  test("keeps the password out of its errors", async () => {
    const url = `${(await newStore()).database.replace("@", ":hunter2@")}_typo`;
    const { message } = await open({ database: url }).catch((error) => error);
    expect(message).toMatch(/_typo" does not exist/);
    expect(message).not.toContain("hunter2");
  });
});
