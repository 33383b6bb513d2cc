import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { bank, pay, runSql, SIGNED } from "../gate/bank.js";

const FULL = 2;

/** Has SQLite note each record's kind, and whether its transaction ends with an fsync. Gives the notes so far. */
function watchSyncing(home) {
  runSql(
    home,
    `create table noted (kind text, synchronous integer);
    create trigger noting after insert on audit_records begin
      insert into noted select json_extract(new.body, '$.kind'), synchronous from pragma_synchronous; end`,
  );
  const database = new Sqlite(join(home, "callseal.db"));
  onTestFinished(() => database.close());
  const notes = database.prepare("select kind, synchronous from noted order by rowid");
  return () => notes.all().map(({ kind, synchronous }) => [kind, synchronous === FULL]);
}

test("a signed write is synced once, before its tool starts", async () => {
  const whenRun = [];
  const body = () => whenRun.push(notes().at(-1));
  const { seal, start } = bank({ ...SIGNED, trustedOutput: true }, { turns: [pay(1), pay(2)], body });
  await seal.pending();
  const notes = watchSyncing(seal.home);
  await start();
  const [claim, record] = [
    ["authorized", true],
    ["call", false],
  ];
  expect(whenRun).toEqual([claim, claim]);
  expect(notes()).toEqual([claim, record, claim, record]);
});

test("a read waits for no sync but that of its thread's first mark", async () => {
  const { seal, start } = bank({ risk: "read" }, { turns: [pay(1), pay(2)] });
  await seal.pending();
  const notes = watchSyncing(seal.home);
  await start();
  expect(notes()).toEqual([
    ["marked", true],
    ["call", false],
    ["call", false],
  ]);
});
